"""`sr.is_none`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import apply_to_items
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout, Leaf, Record, unmask
from serrate.operations.registration import operation


@operation
def is_none(array: ArrayLike, axis: int = 0) -> Array:
    """Return whether each item along an axis is missing.

    >>> sr.is_none(sr.Array([1, None, 3])).to_list()
    [False, True, False]
    """

    def missing(items: Layout) -> Layout:
        xp = items.xp
        if isinstance(items, Record):
            return items.map(missing)
        valid, _ = unmask(items)
        return Leaf(xp, xp.full(items.length, False) if valid is None else xp.logical_not(valid))

    layout, is_item = as_operand(array)
    return wrap(apply_to_items(layout, axis, missing), is_item)
