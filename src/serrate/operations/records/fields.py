"""`sr.fields`."""

from __future__ import annotations

from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def fields(array: ArrayLike) -> list[str]:
    """Return the names of the fields of the outermost records.

    >>> sr.fields(sr.Array([[{"x": 1, "y": 2}]]))
    ['x', 'y']
    """
    return list(as_operand(array)[0].type.fields)
