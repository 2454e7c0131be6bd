"""`sr.covar`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def covar(
    x: ArrayLike,
    y: ArrayLike,
    weight: ArrayLike = None,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the covariance of two arrays, along some axes or over all their values.

    A pair counts only if both its values are present. ``weight`` is as for `sr.mean`.

    >>> x, y = sr.Array([[0, 1, 2], [1, 3]]), sr.Array([[1, 3, 5], [4, 0]])
    >>> sr.covar(x, y, axis=1).to_list()
    [1.333..., -2.0]
    """
    how = Statistic("covar", mask_identity)
    return statistic(how, axis, keepdims, x=x, y=y, weight=weight)
