"""`sr.tile`."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from serrate.algorithms.rows.gather import as_one_list
from serrate.algorithms.structure.rearrange import tile_items
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@implements(np.tile)
@operation
def tile(array: ArrayLike, reps: int | Sequence[int]) -> Array:
    """Repeat the whole of each list, ``reps[-1]`` times along the last axis, and so on outwards.

    If ``reps`` is longer than the array is deep, the array gains axes at the front.

    >>> sr.tile(sr.Array([[1, 2], [], [3]]), 2).to_list()
    [[1, 2, 1, 2], [], [3, 3]]
    """
    layout, is_item = as_operand(array)
    counts = [operator.index(x) for x in (reps if isinstance(reps, Sequence) else [reps])]
    while len(layout.type.shape) + 1 < len(counts):
        layout = as_one_list(layout)
    for axis, times in zip(range(len(layout.type.shape), -1, -1), counts[::-1], strict=False):
        layout = tile_items(layout, times, axis)
    return wrap(layout, is_item and not counts)
