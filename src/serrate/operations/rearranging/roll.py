"""`sr.roll`."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.rearrange import roll_items
from serrate.algorithms.structure.rectangular import innermost, with_values
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.rearranging._axes import axes_of
from serrate.operations.registration import operation


@implements(np.roll)
@operation
def roll(
    array: ArrayLike, shift: int | Sequence[int], axis: int | Sequence[int] | None = None
) -> Array:
    """Move the items along some axes on by ``shift``; those that pass the end start again.

    With ``axis=None``, the values move from list to list, and the lists keep their lengths. That,
    and rolling the rows, passes through one task.

    >>> sr.roll(sr.Array([[1, 2, 3], [], [4, 5]]), 1, axis=1).to_list()
    [[3, 1, 2], [], [5, 4]]
    """
    layout, is_item = as_operand(array)
    if axis is None:
        layout = gather_rows(layout)
        if innermost(layout).type.shape:
            raise ValueError(f"cannot roll the values of {layout.type}\nPass an axis.")
        values = roll_items(innermost(layout), operator.index(np.sum(shift)), 0)
        return wrap(with_values(layout, values), is_item)
    for by, along in np.broadcast(shift, axis):
        (along,) = axes_of(layout, is_item, operator.index(along))
        layout = roll_items(layout, operator.index(by), along)
    return wrap(layout, is_item)
