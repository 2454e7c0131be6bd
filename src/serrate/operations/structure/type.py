"""`sr.type`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.types import ArrayType, Type
from serrate.operations.registration import operation


@operation
def type(array: ArrayLike) -> ArrayType | Type:
    """Return the type of an array or of a single value, without computing anything.

    >>> print(sr.type([[1.5], [], None]))
    3 * option[var * float64]
    """
    return Array._of(*as_operand(array)).type
