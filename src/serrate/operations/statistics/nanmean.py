"""`sr.nanmean`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def nanmean(
    x: ArrayLike,
    weight: ArrayLike = None,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = True,
) -> Array:
    """Return the mean, like `sr.mean`, skipping NaN values and NaN weights.

    >>> sr.nanmean(sr.Array([[1, np.nan, 3], [np.nan]]), axis=1).to_list()
    [2.0, None]
    """
    how = Statistic("mean", mask_identity)
    return statistic(how, axis, keepdims, x=x, weight=weight, skip_nan=True)
