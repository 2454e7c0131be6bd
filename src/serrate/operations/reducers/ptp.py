"""`sr.ptp`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def ptp(
    array: ArrayLike, axis: Axes = None, *, keepdims: bool = False, mask_identity: bool = True
) -> Array:
    """Return the largest item minus the smallest, along some axes or over the whole array.

    Missing items are skipped. A list with no items gives None, or zero without ``mask_identity``.

    >>> sr.ptp(sr.Array([[1, 5, 2], [], [3, None]]), axis=1).to_list()
    [4, None, 0]
    """
    return reduction(array, Reducer("ptp", mask_identity), axis, keepdims)
