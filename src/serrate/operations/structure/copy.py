"""`sr.copy`."""

from __future__ import annotations

from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.buffers import map_buffers
from serrate.operations.registration import operation


@operation
def copy(array: ArrayLike) -> Array:
    """Return an array that shares no memory with the NumPy or Awkward array that it came from.

    >>> source = np.array([1, 2])
    >>> kept = sr.copy(sr.Array(source))
    >>> source[0] = 9
    >>> kept.to_list()
    [1, 2]
    """
    layout, is_item = as_operand(array)
    xp = layout.xp
    return wrap(map_buffers(layout, xp, layout.length, lambda data: xp.concat([data])), is_item)
