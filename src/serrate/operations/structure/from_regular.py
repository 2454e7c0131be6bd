"""`sr.from_regular`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import as_ragged, descend, resolve_axis, without_regular
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def from_regular(array: ArrayLike, axis: int | None = 1) -> Array:
    """Give the lists along an axis, or along all, a type that allows any length.

    >>> print(sr.from_regular(sr.Array(np.zeros((2, 3)))).type)
    2 * var * float64
    """
    layout = to_layout(array)
    if axis is None:
        return Array(without_regular(layout))
    if resolve_axis(layout.type, axis) == 0:
        return Array(layout)
    return Array(descend(layout, axis, as_ragged))
