"""`sr.var`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def var(
    x: ArrayLike,
    weight: ArrayLike = None,
    ddof: float = 0,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the variance, along some axes or over the whole array.

    ``weight`` is broadcast to the values, and may be negative. Missing values are skipped. No
    values give NaN, or None with ``mask_identity``.

    The divisor is the total weight minus ``ddof``.
    A lazy array is read once, and an offset in the values costs no precision.

    >>> sr.var(sr.Array([[1, 2, 6], [], [4, None]]), axis=1, ddof=1).to_list()
    [7.0, nan, nan]
    """
    how = Statistic("var", mask_identity, ddof)
    return statistic(how, axis, keepdims, x=x, weight=weight)
