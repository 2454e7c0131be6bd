"""`sr.nanmax`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def nanmax(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    mask_identity: bool = True,
) -> Array:
    """Return the largest item, like `sr.max`, skipping NaN and NaT.

    >>> sr.nanmax(sr.Array([[np.nan, 1, 2], [], [np.nan]]), axis=1).to_list()
    [2.0, None, None]
    """
    return reduction(array, Reducer("max", mask_identity, initial), axis, keepdims, skip_nan=True)
