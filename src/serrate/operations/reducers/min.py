"""`sr.min`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def min(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    mask_identity: bool = True,
) -> Array:
    """Return the smallest item, along some axes or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.
    ``initial`` takes part in every comparison. As in Awkward, NaN is skipped along an axis of
    nested lists, but is the result for a flat array or ``axis=None``; `sr.nanmin` always skips it.

    >>> sr.min(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [1, None, 0]
    """
    return reduction(array, Reducer("min", mask_identity, initial), axis, keepdims)
