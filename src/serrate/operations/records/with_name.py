"""`sr.with_name`."""

from __future__ import annotations

from serrate.algorithms.structure.fields import name_records
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def with_name(array: ArrayLike, name: str | None) -> Array:
    """Return an array whose outermost records have a name, and so that name's behaviour.

    >>> print(sr.with_name(sr.Array([{"x": 1}]), "Point").type)
    1 * Point[x: int64]
    """
    layout, is_item = as_operand(array)
    return wrap(name_records(layout, name), is_item)
