"""`sr.count`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def count(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the number of items, along some axes or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.

    >>> sr.count(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [2, 0, 1]
    """
    return reduction(array, Reducer("count", mask_identity), axis, keepdims)
