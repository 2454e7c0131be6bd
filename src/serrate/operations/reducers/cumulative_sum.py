"""`sr.cumulative_sum`."""

from __future__ import annotations

from numpy.typing import DTypeLike

from serrate.algorithms.reduce.cumulative import running_sums
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.elementwise._numbers import converted
from serrate.operations.registration import operation


@operation
def cumulative_sum(
    array: ArrayLike,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sums along an axis, which only a flat array may leave out.

    Sums start again in each list. Missing items stay missing, and add nothing. Small integers
    widen as in `sr.sum`, unless ``dtype`` is given. ``include_initial`` puts a zero first.

    Along the rows of a lazy array, flat values keep their partitions, on which the last digits of
    floats depend, as those of any sum do. Lists pass through one task.

    >>> sr.cumulative_sum(sr.Array([[1, 2, 3], [], [4, None, 5]]), axis=1).to_list()
    [[1, 3, 6], [], [4, None, 9]]
    """
    layout = to_layout(converted(array, dtype))
    if axis is None and layout.type.depths != (1, 1):
        raise ValueError(
            "the running sum of nested lists needs an axis\nPass one, such as axis=-1."
        )
    sums = running_sums(layout, 0 if axis is None else axis, include_initial)
    return converted(Array(sums), dtype)
