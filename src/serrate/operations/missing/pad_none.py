"""`sr.pad_none`."""

from __future__ import annotations

import operator

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.axis import Present, descend, resolve_axis
from serrate.layouts.indexing.row_index import pad_rows
from serrate.layouts.layout import Layout, Leaf, Lists, Option, lists_of
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation


@operation
def pad_none(array: ArrayLike, target: int, axis: int = 1, *, clip: bool = False) -> Array:
    """Lengthen lists to ``target`` items with None; with ``clip``, shorten longer ones too.

    >>> sr.pad_none(sr.Array([[1, 2, 3], [4]]), 2, clip=True).to_list()
    [[1, 2], [4, None]]
    """
    target = operator.index(target)
    if target < 0:
        raise ValueError(f"cannot pad lists to {target} items\nPass a target of zero or more.")

    def pad(lists: Lists, _: Present) -> Layout:
        xp = lists.xp
        if not clip and lists.size is not None and lists.size > target:
            return lists
        counts = xp.full(lists.length, target) if clip else xp.maximum(lists.counts, target)
        padded = Segments(xp, counts, lists.segments.starts)
        valid = xp.less(padded.local_index, padded.repeat(lists.counts))
        content = Option(valid, lists.content.take(padded.positions))
        size = target if clip or lists.size is not None else None
        return lists_of(padded.packed, content, size, lists.parameters)

    layout = to_layout(array)
    if resolve_axis(layout.type, axis) != 0:
        return Array(descend(layout, axis, pad))
    rows = layout.xp.known(layout.length)
    if not clip and isinstance(layout, Leaf) and rows is not None and rows > target:
        return Array(layout)
    return Array(pad_rows(layout, target, clip))
