"""`sr.sort`."""

from __future__ import annotations

from serrate.algorithms.grouping.sort import sort_layout
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def sort(array: ArrayLike, axis: int = -1, *, ascending: bool = True, stable: bool = True) -> Array:
    """Sort the items along an axis.

    The sort is always stable. In either direction, NaN comes first and None last.

    >>> sr.sort(sr.Array([[3, None, 1], []])).to_list()
    [[1, 3, None], []]
    """
    return Array(sort_layout(to_layout(array), axis, descending=not ascending, positions=False))
