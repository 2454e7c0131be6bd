"""`sr.drop_none`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import descend, resolve_axis, without_regular
from serrate.algorithms.structure.flatten import (
    drop_missing,
    drop_missing_in_all_lists,
    drop_missing_inside,
)
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def drop_none(array: ArrayLike, axis: int | None = None) -> Array:
    """Remove the missing items along an axis, or with ``axis=None`` along all of them.

    >>> sr.drop_none(sr.Array([[1, None], None, [2]])).to_list()
    [[1], [2]]
    """
    layout = to_layout(array)
    if axis is None:
        return Array(drop_missing_in_all_lists(without_regular(drop_missing(layout))))
    if resolve_axis(layout.type, axis) == 0:
        return Array(drop_missing(layout))
    return Array(descend(layout, axis, drop_missing_inside))
