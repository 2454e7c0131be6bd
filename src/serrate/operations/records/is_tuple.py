"""`sr.is_tuple`."""

from __future__ import annotations

from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def is_tuple(array: ArrayLike) -> bool:
    """Return whether the outermost records are tuples.

    >>> sr.is_tuple(sr.Array([[(1, 2)]]))
    True
    """
    return as_operand(array)[0].type.holds_tuples
