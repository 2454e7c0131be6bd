"""Exact medians and quantiles.

A quantile lies between two neighbours among the sorted values, so it takes a sort and two lookups.
The sort does not depend on which quantile is wanted, and so all those of one array share it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from serrate.algorithms.grouping.sort import sort_layout
from serrate.algorithms.indexing.row_index import index_rows, take_rows
from serrate.algorithms.merge import conform
from serrate.algorithms.reduce.across_lists import Position, holds_lists
from serrate.algorithms.reduce.along_axis import reduce_rows, value_type
from serrate.algorithms.reduce.method import Holistic, number_dtype, numbers_of
from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.rows.gather import fold_rows
from serrate.algorithms.structure.flatten import drop_missing, filter_items, plain_lists
from serrate.algorithms.times.units import NAT
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.failure import Failure
from serrate.ir.functions import FLOAT, INDEX, DType
from serrate.layouts.layout import Layout, Leaf, Lists, Record, masked, unmask
from serrate.layouts.segments import Segments
from serrate.layouts.types import NO_PARAMETERS, Type

_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "rint"}
METHODS = ("linear", "midpoint", *_ROUNDINGS)
"""NumPy's names for what to give between two values."""

_UNMERGEABLE = Failure(
    TypeError,
    "cannot merge the medians or quantiles of several partitions",
    "Return the values, and find their quantile after the run; or put each one in a list.",
)


@dataclass(frozen=True)
class Quantiles(Holistic):
    """A reduction to a tuple, with a field for each of some quantiles.

    Attributes:
        between: One of `METHODS`, or ``"mean"``, which rounds as NumPy's median does.
        empty_is_missing: Whether no values give None. Integers have no NaN, so they always do.
    """

    name: str
    fractions: tuple[float, ...]
    between: str
    empty_is_missing: bool

    mask_identity = False  # The fields have masks of their own.

    def method(self, type: Type, flat: bool) -> Quantiles:
        """Refuse a type of value that has no order."""
        if number_dtype(self.name, type).kind == "c":
            raise TypeError(
                f"cannot apply {self.name} to complex numbers, which have no order\n"
                "Use their real parts or their absolute values."
            )
        return self

    def reduce(self, values: Layout, groups: Segments, position: Position | None) -> Layout:
        xp, keys = values.xp, _keys(values)
        order = xp.argsort(keys.data, groups.offsets)
        return self._of_sorted(values, groups, lambda at: xp.take(keys.data, xp.take(order, at)))

    def reduce_rows(self, layout: Layout) -> Layout:
        # The fold tells a run with a call for each partition how this merges: it cannot.
        return fold_rows(self._of_rows(layout), _only_row)

    def _of_rows(self, layout: Layout) -> Layout:
        xp, type = layout.xp, value_type(layout.type)
        if holds_lists(unmask(layout)[1]):
            return self._of_columns(layout, reduce_rows(layout, Reducer("count")), None)
        values = conform(drop_missing(layout), type)
        ordered = sort_layout(_keys(values), 0, descending=False, positions=False)
        whole = Segments.whole(xp, xp.total(values.length))
        return self._of_sorted(values, whole, lambda at: numbers_of(take_rows(ordered, at)))

    def _of_columns(self, items: Layout, counts: Layout, column: Buffer | None) -> Layout:
        """Reduce lists across the rows: their first items, then their second, and so on.

        ``counts`` has the shape of the result, and holds the number of values in each column.
        ``column`` says to which item of ``counts`` each of the ``items`` belongs.
        """
        xp = items.xp
        column = xp.zeros(items.length) if column is None else column
        if isinstance(counts, Lists):
            lists, widths = plain_lists(items), counts.packed()
            first = lists.segments.repeat(xp.take(widths.segments.starts, column))
            inner = xp.add(first, lists.segments.local_index)
            return widths.with_content(self._of_columns(lists.content, widths.content, inner))
        valid, columns = unmask(items)[0], Leaf(xp, column)
        values = conform(drop_missing(items), value_type(items.type))
        keys = _keys(values)
        # Sorting is stable, so the second sort leaves each column's values in order.
        by_value = sort_layout(keys, 0, descending=False, positions=True)
        moved = index_rows(columns if valid is None else filter_items(columns, valid), by_value)
        by_column = sort_layout(moved, 0, descending=False, positions=True)

        def pick(at: Buffer) -> Buffer:
            for layout in by_column, by_value, keys:
                at = numbers_of(take_rows(layout, at))
            return at

        return self._of_sorted(values, Segments(xp, numbers_of(counts)), pick)

    def _of_sorted(
        self, values: Layout, groups: Segments, pick: Callable[[Buffer], Buffer]
    ) -> Layout:
        """Return the tuples. ``pick`` gives the keys at some positions, once groups are sorted."""
        assert isinstance(values, Leaf)
        xp, dtype = values.xp, self._dtype(values.dtype)
        is_time = dtype.kind in "mM"
        has_values = xp.greater(groups.counts, 0)
        is_known = has_values
        if values.dtype.kind in "fmM":
            first = pick(groups.starts)  # NaN and NaT sort first.
            is_number = xp.not_equal(first, NAT) if is_time else xp.equal(first, first)
            is_known = xp.logical_and(has_values, is_number)
        last = xp.astype(xp.maximum(xp.subtract(groups.counts, 1), 0), FLOAT)

        def neighbour(rounding: str, place: Buffer) -> Buffer:
            return pick(xp.add(groups.starts, xp.astype(xp.map(rounding, place), INDEX)))

        def quantile(fraction: float) -> Layout:
            place = xp.multiply(last, fraction)
            if self.between in _ROUNDINGS:
                found = neighbour(_ROUNDINGS[self.between], place)
            else:
                share = xp.subtract(place, xp.map("floor", place))
                share = share if self.between == "linear" else xp.full(xp.length(place), 0.5)
                blend = _between_times if is_time else _between_numbers
                low, high = neighbour("floor", place), neighbour("ceil", place)
                found = blend(xp, low, high, None if self.between == "mean" else share)
            if is_time:
                found = xp.bitcast(xp.where(is_known, found, NAT), dtype)
            elif dtype.kind == "f":
                found = xp.astype(xp.where(is_known, found, math.nan), dtype)
            is_option = self.empty_is_missing or dtype.kind in "biu"
            result = Leaf(xp, found, values.parameters if is_time else NO_PARAMETERS)
            return masked(has_values if is_option else None, result)

        fields = {str(k): quantile(fraction) for k, fraction in enumerate(self.fractions)}
        return Record(xp, fields, xp.length(groups.counts), is_tuple=True)

    def _dtype(self, dtype: DType) -> DType:
        return FLOAT if dtype.kind in "biu" and self.between not in _ROUNDINGS else dtype


def _only_row(results: Layout) -> Layout:
    xp = results.xp
    return results.take(xp.full(1, xp.check(0, xp.equal(results.length, 1), _UNMERGEABLE)))


def _keys(values: Layout) -> Leaf:
    """Return numbers as they are, and times as their ticks."""
    xp, data = values.xp, numbers_of(values)
    return Leaf(xp, xp.bitcast(data, INDEX) if xp.dtype(data).kind in "mM" else data)


def _between_numbers(xp: NumpyLike, low: Buffer, high: Buffer, share: Buffer | None) -> Buffer:
    """Return the number that is a share of the way from one to another, or else their mean."""
    low, high = xp.astype(low, FLOAT), xp.astype(high, FLOAT)
    if share is None:
        share, found = 0.5, xp.multiply(xp.add(low, high), 0.5)
    else:
        # NumPy steps from the nearer end, and the last bit depends on that.
        gap = xp.subtract(high, low)
        up = xp.add(low, xp.multiply(gap, share))
        down = xp.subtract(high, xp.multiply(gap, xp.subtract(1.0, share)))
        found = xp.where(xp.less(share, 0.5), up, down)
    # Those overflow for huge numbers, and give NaN beside an infinity.
    weighted = xp.add(xp.multiply(low, xp.subtract(1.0, share)), xp.multiply(high, share))
    return xp.where(xp.equal(low, high), low, xp.where(xp.map("isfinite", found), found, weighted))


def _between_times(xp: NumpyLike, low: Buffer, high: Buffer, share: Buffer | None) -> Buffer:
    """Like `_between_numbers`, for ticks. Only their gap becomes a float, so none is rounded."""
    gap = xp.bitcast(xp.subtract(high, low), np.uint64)
    if share is None:
        half = xp.astype(xp.floor_divide(gap, 2), INDEX)
        up = xp.add(low, half)
        return xp.where(xp.less(up, 0), xp.subtract(high, half), up)
    nearer = xp.minimum(share, xp.subtract(1.0, share))
    step = xp.astype(xp.multiply(xp.astype(gap, FLOAT), nearer), INDEX)
    return xp.where(xp.less(share, 0.5), xp.add(low, step), xp.subtract(high, step))
