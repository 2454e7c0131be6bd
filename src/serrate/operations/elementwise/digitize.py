"""`sr.digitize`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.failure import Failure
from serrate.layouts.layout import Leaf
from serrate.operations.elementwise._tables import as_table, look_up, places_in
from serrate.operations.registration import operation

_NOT_MONOTONIC = Failure(
    ValueError, "the bins neither rise nor fall throughout: {} comes next to {}", "Sort the bins."
)


@implements(np.digitize)
@operation
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """Return the bin of each value, at any depth, among rising or falling edges.

    Bin ``i`` lies between ``bins[i - 1]`` and ``bins[i]``. It includes its lower edge, or with
    ``right`` its upper one.

    >>> sr.digitize(sr.Array([[5, 20], [], [35, None]]), [10, 20, 30]).to_list()
    [[0, 2], [], [3, None]]
    """

    def bin_of(xp: NumpyLike, values: Buffer, edges: Buffer, numbers: Buffer) -> Buffer:
        return xp.take(numbers, places_in(xp, edges, values, "left" if right else "right"))

    return look_up("digitize", x, _rising(as_table("bins", bins)), bin_of)


def _rising(bins: Leaf) -> list[Leaf]:
    """Return the edges in rising order, and the number of the bin at each place among them."""
    xp, length = bins.xp, bins.length
    last = xp.subtract(length, 1)
    falling = xp.greater(xp.item(bins.data, 0), xp.item(bins.data, last))

    def turned(end: Value) -> Buffer:
        index = xp.arange(xp.add(end, 1))
        return xp.where(falling, xp.subtract(end, index), index)

    edges, steps = xp.take(bins.data, turned(last)), xp.maximum(last, 0)
    lower, upper = xp.slice(edges, 0, steps), xp.slice(edges, 1, steps)
    edges = xp.check(edges, xp.less_equal(lower, upper), _NOT_MONOTONIC, lower, upper)
    return [Leaf(xp, edges), Leaf(xp, turned(length))]
