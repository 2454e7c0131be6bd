"""Reducing along any axis. Along the rows, each partition makes a state, and states combine."""

from __future__ import annotations

from dataclasses import dataclass

from serrate.layouts.axis import Present, descend, resolve_axis
from serrate.layouts.concatenate import concatenate_rows
from serrate.layouts.fields import map_records
from serrate.layouts.flatten import drop_missing, flat_values
from serrate.layouts.layout import Layout, Leaf, Lists, Record, Regular
from serrate.layouts.reducers import Reducer, place_in_content
from serrate.layouts.regroup import Position, reduce_groups
from serrate.layouts.rows import fold_rows, row_numbers
from serrate.layouts.segments import Segments
from serrate.nplikes.base import MISSING, Buffer, identity
from serrate.program.functions import FLOAT, DType


def reduce_lists(layout: Layout, reducer: Reducer, axis: int, keepdims: bool = False) -> Layout:
    """Reduce along an axis that is not the rows."""

    def at_axis(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        result = reduce_groups(packed.content, packed.segments, reducer)
        return Regular(result, 1, lists.length) if keepdims else result

    return descend(layout, resolve_axis(layout.type, axis), at_axis)


def reduce_all(layout: Layout, reducer: Reducer) -> Layout:
    """Reduce every number in a layout, to one row."""
    if layout.type.fields:
        reducer.numbers(layout)
    return reduce_rows(concatenate_rows(list(flat_values(layout))), reducer)


def reduce_rows(layout: Layout, reducer: Reducer) -> Layout:
    """Reduce along the rows of all partitions, to one row."""
    xp, is_flat = layout.xp, layout.type.depths[1] == 1
    if is_flat and reducer.name == "sum":
        return _sum_in_row_order(reducer, reducer.numbers(drop_missing(layout)))
    states = _States(reducer, nan_wins=is_flat)
    whole = Segments.whole(xp, layout.length)
    partial = reduce_groups(layout, whole, states.start, lambda: row_numbers(xp, layout.length))
    total = fold_rows(
        partial, lambda rows: reduce_groups(rows, Segments.whole(xp, rows.length), states.combine)
    )
    return map_records(total, states.finish)


def _sum_in_row_order(reducer: Reducer, numbers: Leaf) -> Layout:
    """An accumulator carries on from tile to tile, so the size of a tile cannot move a bit."""
    xp = numbers.xp
    total = xp.accumulate(xp.zeros(numbers.length), numbers.data, 1)
    return reducer.finish(xp, total, xp.full(1, xp.total(numbers.length)), numbers.dtype)


@dataclass
class _States:
    """A reducer's state for a run of rows, as a record.

    It holds the ``count`` of items and their reduced ``value``. Positional reducers add the
    ``position`` of that value, and ``stuck``: the position of the first item, if that is NaN.
    As in Awkward, a NaN anywhere is the minimum and maximum of a flat array (``nan_wins``).
    """

    reducer: Reducer
    nan_wins: bool
    dtype: DType = FLOAT

    def start(self, items: Layout, groups: Segments, position: Position | None) -> Layout:
        xp, numbers = items.xp, self.reducer.numbers(items)
        self.dtype = numbers.dtype
        if not self.reducer.name.startswith("arg"):
            return self._plain(
                groups, groups.counts, numbers.data, self.reducer.partial(numbers, groups)
            )
        assert position is not None
        is_nan = xp.not_equal(numbers.data, numbers.data)
        values = xp.where(is_nan, identity(self.reducer.name, self.dtype), numbers.data)
        stuck = xp.where(is_nan, position(), MISSING)
        return self._positional(groups, groups.counts, values, position(), stuck)

    def combine(self, states: Layout, groups: Segments, _: Position | None) -> Layout:
        xp = states.xp
        counts = groups.reduce("sum", _buffer(states, "count"))
        if not self.reducer.name.startswith("arg"):
            values = _buffer(states, "value")
            return self._plain(
                groups, counts, values, groups.reduce(self.reducer.primitive, values)
            )
        filled, index = groups.filter(xp.greater(_buffer(states, "count"), 0))
        kept = [xp.take(_buffer(states, name), index) for name in ("value", "position", "stuck")]
        return self._positional(filled, counts, *kept)

    def finish(self, state: Record) -> Layout:
        xp, values = state.xp, _buffer(state, "value")
        if self.reducer.name.startswith("arg"):
            stuck = _buffer(state, "stuck")
            values = xp.where(xp.less(stuck, 0), _buffer(state, "position"), stuck)
        return self.reducer.finish(xp, values, _buffer(state, "count"), self.dtype)

    def _plain(self, groups: Segments, counts: Buffer, values: Buffer, reduced: Buffer) -> Layout:
        xp = groups.xp
        if self.nan_wins and self.reducer.name in ("min", "max") and self.dtype.kind == "f":
            has_nan = groups.reduce("max", xp.not_equal(values, values))
            reduced = xp.where(has_nan, float("nan"), reduced)
        return _record(groups, count=counts, value=reduced)

    def _positional(
        self, groups: Segments, counts: Buffer, values: Buffer, position: Buffer, stuck: Buffer
    ) -> Layout:
        xp = groups.xp
        best = place_in_content(groups, groups.reduce(self.reducer.name, values))
        first = xp.where(xp.greater(groups.counts, 0), groups.starts, MISSING)
        return _record(
            groups,
            count=counts,
            value=xp.take(values, best),
            position=xp.take(position, best, MISSING),
            stuck=xp.take(stuck, first, MISSING),
        )


def _record(groups: Segments, **buffers: Buffer) -> Record:
    xp = groups.xp
    fields = {name: Leaf(xp, buffer) for name, buffer in buffers.items()}
    return Record(xp, fields, xp.length(groups.counts))


def _buffer(state: Layout, name: str) -> Buffer:
    assert isinstance(state, Record)
    field = state.field(name)
    assert isinstance(field, Leaf)
    return field.data
