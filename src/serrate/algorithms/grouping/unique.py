"""The distinct numbers of a flat layout."""

from __future__ import annotations

from typing import NamedTuple

from serrate.algorithms.grouping.sort import inverse
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Leaf
from serrate.layouts.segments import Segments


class Unique(NamedTuple):
    """The four results of ``np.unique``. ``first`` is what NumPy calls the index."""

    values: Leaf
    first: Leaf
    inverse: Leaf
    counts: Leaf


def sorted_unique(numbers: Leaf, equal_nan: bool) -> Unique:
    """Return the distinct numbers of a leaf that is not partitioned, in order.

    NaN comes last. Each NaN counts as a distinct value, unless ``equal_nan``.
    """
    xp, data, kind = numbers.xp, numbers.data, numbers.dtype.kind
    keys = [xp.bitcast(data, INDEX) if kind in "mM" else data]
    if kind == "c":
        keys = [xp.map("imag", data), xp.map("real", data)]
    if kind in "fcmM":
        keys.append(xp.not_equal(data, data))
    whole, places = Segments.whole(xp, numbers.length), xp.arange(numbers.length)
    order = places
    for key in keys:
        order = xp.take(order, xp.argsort(xp.take(key, order), whole.offsets))

    ordered = xp.take(data, order)
    previous = xp.slice(ordered, -1, numbers.length)
    differs = xp.not_equal(ordered, previous)
    if equal_nan:
        differs = xp.logical_and(differs, xp.equal(previous, previous))
    opens = xp.logical_or(differs, xp.equal(places, 0))
    starts = xp.positions(opens)
    stops = xp.take(starts, xp.add(xp.arange(xp.length(starts)), 1), numbers.length)
    group = xp.subtract(xp.slice(xp.cumulative_sum(opens), 1, numbers.length), 1)
    return Unique(
        Leaf(xp, xp.take(ordered, starts)),
        Leaf(xp, xp.take(order, starts)),
        Leaf(xp, xp.take(group, inverse(xp, order))),
        Leaf(xp, xp.subtract(stops, starts)),
    )
