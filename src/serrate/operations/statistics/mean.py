"""`sr.mean`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def mean(
    x: ArrayLike,
    weight: ArrayLike = None,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the mean, along some axes or over the whole array.

    ``weight`` is broadcast to the values, and may be negative. Missing values are skipped. No
    values give NaN, or None with ``mask_identity``.

    >>> sr.mean(sr.Array([[1, 2, 6], [], [4, None]]), axis=1).to_list()
    [3.0, nan, 4.0]
    """
    how = Statistic("mean", mask_identity)
    return statistic(how, axis, keepdims, x=x, weight=weight)
