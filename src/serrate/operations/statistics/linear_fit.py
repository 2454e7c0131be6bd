"""`sr.linear_fit`."""

from __future__ import annotations

from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic
from serrate.algorithms.structure.fields import get_field
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Record
from serrate.operations.reducers._reduction import reducer
from serrate.operations.statistics._statistic import statistic


@reducer
def linear_fit(
    x: ArrayLike,
    y: ArrayLike,
    weight: ArrayLike = None,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Fit ``y = intercept + slope * x`` by least squares, along some axes or over all the values.

    The result has the fields ``intercept``, ``slope``, ``intercept_error`` and ``slope_error``.
    The errors take each weight to be the inverse of the variance of its ``y``.
    A pair counts only if both its values are present. ``weight`` is as for `sr.mean`.

    >>> x, y = sr.Array([[0, 1, 2], [1, 3]]), sr.Array([[1, 3, 5], [4, 0]])
    >>> sr.linear_fit(x, y, axis=1).slope.to_list()
    [2.0, -2.0]
    """
    how = Statistic("linear_fit", mask_identity)
    fits = statistic(how, axis, keepdims, x=x, y=y, weight=weight)
    if fits is None:
        return None
    # As in Awkward, the records are outermost, and lists and options lie in their fields.
    layout, is_item = as_operand(fits)
    fields = {name: get_field(layout, name) for name in layout.type.fields}
    return wrap(Record(layout.xp, fields, layout.length, {"__record__": "LinearFit"}), is_item)
