"""`sr.nanmin`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def nanmin(
    array: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    mask_identity: bool = True,
) -> Array:
    """Return the smallest item, like `sr.min`, skipping NaN and NaT.

    >>> sr.nanmin(sr.Array([[np.nan, 1, 2], [], [np.nan]]), axis=1).to_list()
    [1.0, None, None]
    """
    return reduction(array, Reducer("min", mask_identity, initial), axis, keepdims, skip_nan=True)
