"""`sr.to_jax`."""

from __future__ import annotations

from typing import Any

from serrate.array.operands import ArrayLike
from serrate.operations.conversion._shared import to_library
from serrate.operations.registration import operation


@operation
def to_jax(array: ArrayLike) -> Any:
    """Return an eager array of numbers as a JAX array. One on the JAX backend stays on its device.

    The lists at each depth must have one length, and no value may be missing.

    >>> sr.to_jax(sr.Array([[1, 2], [3, 4]])).shape
    (2, 2)
    """
    return to_library(array, "jax")
