"""`sr.to_numpy`."""

from __future__ import annotations

from typing import Any

from serrate.array.operands import ArrayLike
from serrate.operations.conversion._shared import to_library
from serrate.operations.registration import operation


@operation
def to_numpy(array: ArrayLike, *, allow_missing: bool = True) -> Any:
    """Return an eager array as a NumPy array, sharing its numbers where they lie in order.

    The lists at each depth must have one length. Records give a structured array.

    Args:
        array: An eager array, on any backend.
        allow_missing: Whether a type that allows missing values gives a masked array. If not, it
            gives a plain one, and a value that is missing is an error.

    >>> sr.to_numpy(sr.Array([[1, 2], [3, 4]]))
    array([[1, 2],
           [3, 4]])
    """
    return to_library(array, "numpy", allow_missing)
