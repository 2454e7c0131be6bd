"""NumPy's functions that count values by bin, over all partitions.

Only lazy arrays need these. For eager ones they give way to NumPy's own, which have every option.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.broadcast.entries import flat_entries
from serrate.algorithms.reduce.method import number_dtype, numbers_of
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, HoldsLayout, to_layouts
from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.backends.tracer import TYPETRACER
from serrate.ir.failure import Failure
from serrate.ir.functions import FLOAT, INDEX
from serrate.layouts.layout import Leaf
from serrate.layouts.move import move
from serrate.layouts.segments import Segments
from serrate.operations.elementwise._tables import as_table, places_in

_NEGATIVE = Failure(ValueError, "np.bincount cannot count {}", "Select the values from zero up.")
_NOT_FINITE = Failure(
    ValueError,
    "the values run from {} to {}, which cannot be cut into bins",
    "Pass range=, or select the finite values.",
)
_NOT_RISING = Failure(ValueError, "the edges do not rise: {} comes before {}", "Sort the edges.")


@implements(np.bincount)
def _bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Any:
    if not _any_is_lazy(x, weights):
        return NotImplemented
    if operator.index(minlength) < 0:
        raise ValueError(f"minlength cannot be {minlength}\nPass zero or more.")
    xp = TYPETRACER
    values, addends, present = _entries("bincount", x, weights)
    if xp.dtype(values).kind not in "biu":
        raise TypeError(
            f"np.bincount cannot count {xp.dtype(values)}\n"
            "Convert to integers with sr.values_astype, or use np.histogram."
        )
    index = xp.astype(values, INDEX)
    index = xp.check(index, or_absent(xp, xp.greater_equal(index, 0), present), _NEGATIVE, index)
    index = index if present is None else xp.where(present, index, MISSING)
    largest = xp.maximum(_extremum(xp, "max", index), -1)
    addends = addends if weights is None else xp.astype(addends, FLOAT)
    return Array(Leaf(xp, xp.accumulate(index, addends, xp.maximum(xp.add(largest, 1), minlength))))


@implements(np.histogram)
def _histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> Any:
    if not _any_is_lazy(a, bins, weights) or isinstance(bins, str):
        return NotImplemented
    xp = TYPETRACER
    values, addends, present = _entries("histogram", a, weights)
    if xp.dtype(values).kind == "b":
        values = xp.astype(values, np.uint8)
    if _any_is_lazy(bins):
        edges = _rising(xp, numbers_of(move(as_table("bins", bins), xp)))
    elif np.ndim(bins) == 0 and range is None:
        edges = _edges_of_data(xp, values, present, bins)
    else:
        given = np.asarray(bins) if isinstance(bins, HoldsLayout) else bins
        edges = xp.constant(np.histogram_bin_edges(np.empty(0, xp.dtype(values)), given, range))
    count = xp.subtract(xp.length(edges), 1)

    # The last bin holds its upper edge too. NaN sorts after it, and so is in no bin.
    is_last = xp.equal(values, xp.item(edges, count))
    index = xp.subtract(xp.where(is_last, count, places_in(xp, edges, values, "right")), 1)
    index = index if present is None else xp.where(present, index, MISSING)
    sums = xp.astype(xp.accumulate(index, addends, count), xp.dtype(addends))
    if density:
        widths = xp.subtract(xp.slice(edges, 1, count), xp.slice(edges, 0, count))
        total = xp.item(xp.cumulative_sum(sums), count)
        sums = xp.divide(xp.divide(sums, xp.astype(widths, FLOAT)), total)
    return Array(Leaf(xp, sums)), Array(Leaf(xp, edges))


def _any_is_lazy(*arguments: Any) -> bool:
    return any(isinstance(x, HoldsLayout) and x._layout.xp is TYPETRACER for x in arguments)


def _entries(name: str, values: ArrayLike, weights: ArrayLike) -> tuple[Buffer, Buffer, Present]:
    """Return flat values and their weights, and which are present."""
    layouts = to_layouts([values] if weights is None else [values, weights])
    flat, present = flat_entries([move(layout, TYPETRACER) for layout in layouts])
    for each in flat:
        number_dtype(name, each.type, "cmM")
    ones = TYPETRACER.full(flat[0].length, 1)
    return numbers_of(flat[0]), ones if weights is None else numbers_of(flat[1]), present


def _extremum(xp: NumpyLike, reducer: str, values: Buffer) -> Scalar:
    """Return the ``"min"`` or ``"max"`` over all partitions."""

    def of_all(xp: NumpyLike, buffers: Sequence[Buffer]) -> Sequence[Buffer]:
        return [Segments.whole(xp, xp.length(x)).reduce(reducer, x) for x in buffers]

    return xp.item(xp.fold(of_all(xp, [values]), of_all)[0], 0)


def _edges_of_data(xp: NumpyLike, values: Buffer, present: Present, bins: int) -> Buffer:
    """Return the edges of equal bins from the least value to the greatest, rounded as NumPy's."""
    dtype = np.histogram_bin_edges(np.empty(0, xp.dtype(values)), bins).dtype
    if present is not None:
        values = xp.take(values, xp.positions(present))
    values = xp.astype(values, dtype)
    # The reducers pass over NaN, which must be refused as an infinity is.
    values = xp.where(xp.map("isnan", values), np.inf, values)
    is_empty = xp.equal(xp.total(xp.length(values)), 0)
    low = xp.where(is_empty, 0.0, _extremum(xp, "min", values))
    high = xp.where(is_empty, 1.0, _extremum(xp, "max", values))
    is_finite = xp.logical_and(xp.map("isfinite", low), xp.map("isfinite", high))
    margin = xp.astype(xp.where(xp.equal(low, high), 0.5, 0.0), dtype)
    margin = xp.check(margin, is_finite, _NOT_FINITE, low, high)
    low, high = xp.subtract(low, margin), xp.add(high, margin)
    place, step = xp.arange(bins + 1), xp.divide(xp.subtract(high, low), int(bins))
    edges = xp.add(xp.multiply(xp.astype(place, dtype), step), low)
    return xp.where(xp.equal(place, bins), high, edges)


def _rising(xp: NumpyLike, edges: Buffer) -> Buffer:
    steps = xp.maximum(xp.subtract(xp.length(edges), 1), 0)
    lower, upper = xp.slice(edges, 0, steps), xp.slice(edges, 1, steps)
    return xp.check(edges, xp.less_equal(lower, upper), _NOT_RISING, lower, upper)
