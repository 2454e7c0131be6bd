"""`sr.std`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def std(
    x: ArrayLike,
    weight: ArrayLike = None,
    ddof: float = 0,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the standard deviation: the square root of `sr.var`.

    >>> sr.std(sr.Array([[1, 5], [], [4, None]]), axis=1).to_list()
    [2.0, nan, 0.0]
    """
    how = Statistic("std", mask_identity, ddof)
    return statistic(how, axis, keepdims, x=x, weight=weight)
