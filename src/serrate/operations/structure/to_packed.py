"""`sr.to_packed`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import map_values
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Lists
from serrate.operations.registration import operation


@operation
def to_packed(array: ArrayLike) -> Array:
    """Return the same array, in buffers that hold nothing that its lists do not reach.

    >>> sr.to_packed(sr.Array([[1, 2], [], [3]])[::-1]).to_list()
    [[3], [], [1, 2]]
    """
    layout, is_item = as_operand(array)
    return wrap(map_values(layout, lambda x: x.packed() if isinstance(x, Lists) else x), is_item)
