"""`sr.validity_error`."""

from __future__ import annotations

from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def validity_error(array: ArrayLike, *, exception: bool = False) -> str:
    """Return why data cannot be an array, or an empty string; with ``exception``, raise it.

    >>> sr.validity_error(sr.Array([[1], []]))
    ''
    """
    try:
        as_operand(array)
    except ValueError as error:
        if exception:
            raise
        return str(error)
    return ""
