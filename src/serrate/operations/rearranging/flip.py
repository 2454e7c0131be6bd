"""`sr.flip`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from serrate.algorithms.structure.rearrange import flip_items
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.rearranging._axes import axes_of
from serrate.operations.registration import operation


@implements(np.flip)
@operation
def flip(array: ArrayLike, axis: int | Sequence[int] | None = None) -> Array:
    """Reverse the items along some axes, or along all. Reversed rows pass through one task.

    >>> sr.flip(sr.Array([[1, 2, 3], [], [4, 5]]), axis=1).to_list()
    [[3, 2, 1], [], [5, 4]]
    """
    layout, is_item = as_operand(array)
    for each in axes_of(layout, is_item, axis):
        layout = flip_items(layout, each)
    return wrap(layout, is_item)
