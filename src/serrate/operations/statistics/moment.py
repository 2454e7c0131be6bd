"""`sr.moment`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def moment(
    x: ArrayLike,
    n: float,
    weight: ArrayLike = None,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the mean of ``x**n``, along some axes or over the whole array.

    ``weight`` is broadcast to the values, and may be negative. Missing values are skipped. No
    values give NaN, or None with ``mask_identity``.

    >>> sr.moment(sr.Array([[1, 3], [], [4, None]]), 2, axis=1).to_list()
    [5.0, nan, 16.0]
    """
    how = Statistic("moment", mask_identity, power=n)
    return statistic(how, axis, keepdims, x=x, weight=weight)
