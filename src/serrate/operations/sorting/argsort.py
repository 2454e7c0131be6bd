"""`sr.argsort`."""

from __future__ import annotations

from serrate.algorithms.grouping.sort import sort_layout
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def argsort(
    array: ArrayLike, axis: int = -1, *, ascending: bool = True, stable: bool = True
) -> Array:
    """Return the positions that sort the items along an axis.

    The sort is always stable. In either direction, NaN comes first and None last.

    >>> sr.argsort(sr.Array([[3, None, 1], []])).to_list()
    [[2, 0, 1], []]
    """
    return Array(sort_layout(to_layout(array), axis, descending=not ascending, positions=True))
