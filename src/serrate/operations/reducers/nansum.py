"""`sr.nansum`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def nansum(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the sum of the items, like `sr.sum`, skipping NaN and NaT.

    >>> sr.nansum(sr.Array([[np.nan, 1, 2], [], [np.nan]]), axis=1).to_list()
    [3.0, 0.0, 0.0]
    """
    return reduction(array, Reducer("sum", mask_identity), axis, keepdims, skip_nan=True)
