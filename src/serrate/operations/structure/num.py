"""`sr.num`."""

from __future__ import annotations

from typing import cast

from serrate.algorithms.broadcast.descend import descend, map_values, resolve_axis
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.layout import Leaf, Lists
from serrate.operations.registration import operation


@operation
def num(array: ArrayLike, axis: int = 1) -> Array:
    """Return the length of each list along an axis; for axis 0, the number of rows.

    One axis past the last, it gives the number of bytes in each string.

    >>> sr.num(sr.Array([[1, 2], [], [3]])).to_list()
    [2, 0, 1]
    """
    layout = to_layout(array)
    xp = layout.xp
    if axis == layout.type.depths[0] and layout.type.holds_strings:
        return wrap(map_values(layout, lambda strings: Leaf(xp, cast("Lists", strings).counts)))
    if resolve_axis(layout.type, axis) == 0:
        return wrap(Leaf(xp, xp.full(1, xp.total(layout.length))), is_item=True)
    return wrap(descend(layout, axis, lambda lists, _: Leaf(xp, lists.counts)))
