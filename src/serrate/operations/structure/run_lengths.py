"""`sr.run_lengths`."""

from __future__ import annotations

from serrate.algorithms.grouping.runs import run_lengths_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def run_lengths(array: ArrayLike) -> Array:
    """Return the length of each run of equal values, within the innermost lists.

    >>> sr.run_lengths(sr.Array([[1, 1, 2], [], [2]])).to_list()
    [[2, 1], [], [1]]
    """
    return Array(run_lengths_of(to_layout(array)))
