"""`sr.top_k_values`."""

from __future__ import annotations

from serrate.algorithms.grouping.top_k import top_items
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def top_k_values(array: ArrayLike, k: int, /, *, axis: int = -1, mode: str = "largest") -> Array:
    """Return only the ``values`` of `serrate.top_k`.

    >>> sr.top_k_values(sr.Array([[20, 50, 30], [], [10]]), 2).to_list()
    [[50, 30], [], [10]]
    """
    return Array(top_items(to_layout(array), k, axis, mode)[0])
