"""`sr.to_cupy`."""

from __future__ import annotations

from typing import Any

from serrate.array.operands import ArrayLike
from serrate.operations.conversion._shared import to_library
from serrate.operations.registration import operation


@operation
def to_cupy(array: ArrayLike) -> Any:
    """Return an eager array of numbers as a CuPy array. One on the GPU stays there.

    The lists at each depth must have one length, and no value may be missing.

    >>> sr.to_cupy(sr.Array([[1, 2], [3, 4]])).shape  # doctest: +SKIP
    (2, 2)
    """
    return to_library(array, "cupy")
