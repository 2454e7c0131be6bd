"""`sr.is_valid`."""

from __future__ import annotations

from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.structure.validity_error import validity_error


@operation
def is_valid(array: ArrayLike, *, exception: bool = False) -> bool:
    """Return whether an array's structure is sound; with ``exception``, raise if it is not.

    A Serrate array always is, since data from outside is validated as it comes in.

    >>> sr.is_valid(sr.Array([[1], []]))
    True
    """
    return not validity_error(array, exception=exception)
