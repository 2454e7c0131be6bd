"""`sr.top_k`."""

from __future__ import annotations

from typing import NamedTuple

from serrate.algorithms.grouping.top_k import top_items
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


class TopK(NamedTuple):
    """The best items along an axis, and their positions along it."""

    values: Array
    indices: Array


@operation
def top_k(array: ArrayLike, k: int, /, *, axis: int = -1, mode: str = "largest") -> TopK:
    """Return the ``k`` largest numbers along an axis, largest first, and their positions.

    With ``mode="smallest"``, return the smallest, smallest first. A shorter list gives all that it
    has. Equal numbers keep their order, NaN counts as the largest number, and None comes last.
    Across lists, items at the same position are compared, and None fills any gaps.

    >>> best = sr.top_k(sr.Array([[20, 50, 30], [], [10]]), 2)
    >>> best.values.to_list(), best.indices.to_list()
    ([[50, 30], [], [10]], [[1, 2], [], [0]])
    """
    return TopK(*map(Array, top_items(to_layout(array), k, axis, mode)))
