"""`sr.unstack`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.structure.rectangular import known_size
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.rearranging._axes import axes_of
from serrate.operations.registration import operation


@implements(np.unstack)
@operation
def unstack(array: ArrayLike, axis: int = 0) -> tuple[Array, ...]:
    """Split an array into one for each place along an axis of a known size: undo `sr.stack`.

    >>> x = sr.Array([[1, 2], [], [3]])
    >>> sr.unstack(sr.stack([x, 10 * x], axis=-1), axis=-1)[1].to_list()
    [[10, 20], [], [30]]
    """
    layout, is_item = as_operand(array)
    (axis,) = axes_of(layout, is_item, axis)
    whole, outer = Array(layout), [slice(None)] * axis
    return tuple(whole[*outer, k] for k in range(known_size(layout, axis, "unstack")))
