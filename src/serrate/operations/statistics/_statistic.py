"""What the statistics have in common."""

from __future__ import annotations

from serrate.algorithms.reduce.along_axis import without_nan
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.reduce.statistics import Statistic, samples_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_operands
from serrate.operations.reducers._reduction import reduction


def statistic(
    how: Statistic,
    axis: Axes,
    keepdims: bool,
    *,
    weight: ArrayLike,
    skip_nan: bool = False,
    **columns: ArrayLike,
) -> Array:
    """Reduce the columns ``x``, and perhaps ``y``, along an axis. ``weight`` may be None."""
    if weight is not None:
        columns["weight"] = weight
    layouts, is_item = to_operands(list(columns.values()))
    if is_item and (axis is None or axis == ()):
        axis, keepdims = None, False
    if skip_nan:
        layouts = [without_nan(layout) for layout in layouts]
    return reduction(samples_of(dict(zip(columns, layouts, strict=True))), how, axis, keepdims)
