"""`sr.sum`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def sum(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the sum of the items, along some axes or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.
    Floating-point sums accumulate in float64.

    Named records reduce through their behaviour, here as in every reducer and statistic: its
    method of the same name is called with ``axis``, and any other argument given, by keyword.

    >>> sr.sum(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [3, 0, 0]
    """
    return reduction(array, Reducer("sum", mask_identity), axis, keepdims)
