"""`sr.repeat`."""

from __future__ import annotations

import operator

import numpy as np

from serrate.algorithms.reduce.along_axis import all_values
from serrate.algorithms.structure.rearrange import repeat_items
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.move import on_one_nplike
from serrate.operations.rearranging._axes import axes_of
from serrate.operations.registration import operation


@implements(np.repeat)
@operation
def repeat(array: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeat each item along an axis, or with ``axis=None`` each value of the flattened array.

    ``repeats`` is one count, a flat array with a count for each place along the axis, or counts
    nested like the lists. Rows stay in their partitions.

    >>> sr.repeat(sr.Array([[1, 2], [], [3]]), [[2, 0], [], [3]], axis=1).to_list()
    [[1, 1], [], [3, 3, 3]]
    """
    (layout, is_item), (counts, _) = as_operand(array), as_operand(repeats)
    along = 0 if axis is None else axes_of(layout, is_item, operator.index(axis))[0]
    if axis is None:
        layout, counts = all_values(layout), all_values(counts)
    if (given := Array(counts)).ndim == 1 and not given._is_lazy and len(given) == 1:
        return Array(repeat_items(layout, operator.index(given.to_list()[0]), along))
    layout, counts = on_one_nplike([layout, counts])
    return Array(repeat_items(layout, counts, along))
