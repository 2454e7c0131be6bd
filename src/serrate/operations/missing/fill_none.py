"""`sr.fill_none`."""

from __future__ import annotations

from typing import Any

from serrate.algorithms.broadcast.descend import apply_to_items, map_children
from serrate.algorithms.merge import choose
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_one_item, as_operand
from serrate.layouts.layout import Layout, Option, Record
from serrate.layouts.move import on_one_nplike
from serrate.operations.registration import operation


@operation
def fill_none(array: ArrayLike, value: Any, axis: int | None = -1) -> Array:
    """Replace the missing items along an axis, or with ``axis=None`` everywhere.

    A Python number counts as int64 or float64; to keep float32 as it is, pass a ``np.float32``.

    >>> sr.fill_none(sr.Array([[1, None], None]), 0).to_list()
    [[1, 0], None]
    """
    if value is None:
        raise TypeError("cannot fill missing values with None\nPass a value.")
    layout, is_item = as_operand(array)
    layout, filler = on_one_nplike([layout, as_one_item(value)])

    def fill(items: Layout) -> Layout:
        if isinstance(items, Option):
            return choose(items.valid, items.content, filler.take(items.xp.zeros(items.length)))
        return items.map(fill) if isinstance(items, Record) else items

    def fill_everywhere(items: Layout) -> Layout:
        return fill(map_children(items, fill_everywhere))

    filled = fill_everywhere(layout) if axis is None else apply_to_items(layout, axis, fill)
    return wrap(filled, is_item)
