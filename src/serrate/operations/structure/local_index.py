"""`sr.local_index`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present, descend, resolve_axis
from serrate.algorithms.rows.gather import row_numbers
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.layout import Layout, Leaf, Lists, lists_of
from serrate.operations.registration import operation


@operation
def local_index(array: ArrayLike, axis: int = -1) -> Array:
    """Return the position of each item in its list.

    >>> sr.local_index(sr.Array([[7, 8], [], [9]])).to_list()
    [[0, 1], [], [0]]
    """
    layout = to_layout(array)
    xp = layout.xp

    def positions(lists: Lists, _: Present) -> Layout:
        segments = lists.segments.packed
        return lists_of(segments, Leaf(xp, segments.local_index), lists.size)

    if resolve_axis(layout.type, axis) == 0:
        return Array(Leaf(xp, row_numbers(xp, layout.length)))
    return Array(descend(layout, axis, positions))
