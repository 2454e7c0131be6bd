"""`sr.num`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.axis import descend, resolve_axis
from serrate.layouts.layout import Leaf
from serrate.operations.registration import operation


@operation
def num(array: ArrayLike, axis: int = 1) -> Any:
    """Return the length of each list along an axis; for axis 0, the number of rows.

    >>> sr.num(sr.Array([[1, 2], [], [3]])).to_list()
    [2, 0, 1]
    """
    layout = to_layout(array)
    xp = layout.xp
    if resolve_axis(layout.type, axis) == 0:
        return wrap(Leaf(xp, xp.full(1, xp.total(layout.length))), is_item=True)
    return wrap(descend(layout, axis, lambda lists, _: Leaf(xp, lists.counts)))
