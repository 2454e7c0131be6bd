"""Running a reduction on values that lie in several places, by way of its states."""

from __future__ import annotations

from dataclasses import dataclass

from serrate.algorithms.merge import conform
from serrate.algorithms.reduce.across_lists import Position, reduce_groups
from serrate.algorithms.reduce.method import Method, Reduction, State, numbers_of
from serrate.algorithms.structure.fields import map_records
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.layouts.layout import Layout, Leaf, Option, Record
from serrate.layouts.segments import Segments
from serrate.layouts.time_zones import with_common_zone
from serrate.layouts.types import Type


@dataclass(frozen=True)
class InPieces:
    """A reduction of values of one type, with records as states. ``flat`` is as for `method`."""

    reduction: Reduction
    type: Type
    flat: bool

    @property
    def method(self) -> Method:
        """The reduction's method for these values."""
        method = self.reduction.method(self.type, self.flat)
        assert isinstance(method, Method)
        return method

    def start(self, items: Layout, groups: Segments, position: Position | None = None) -> Layout:
        """Return the state of each group of items."""

        def at_values(values: Layout, groups: Segments, position: Position | None) -> Layout:
            state = self.method.start(conform(values, self.type), groups, position)
            return _as_record(values.xp, {**state, "count": groups.counts})

        return reduce_groups(items, groups, at_values, position)

    def combine(self, states: Layout, groups: Segments) -> Layout:
        """Return the state of each group of consecutive states."""

        def at_values(records: Layout, groups: Segments, _: Position | None) -> Layout:
            own = _as_state(records)
            count = groups.reduce("sum", own["count"])
            return _as_record(records.xp, {**self.method.combine(own, groups), "count": count})

        return reduce_groups(states, groups, at_values)

    def finish(self, states: Layout) -> Layout:
        """Return the result that each state stands for."""
        return map_records(states, lambda record: self.result(record.xp, _as_state(record)))

    def result(self, xp: NumpyLike, state: State) -> Layout:
        """Like `finish`, for a state that is not in a layout."""
        return finished(self.reduction, self.type, self.method.finish(xp, state), state["count"])


def finished(reduction: Reduction, type: Type, result: Layout, counts: Buffer) -> Layout:
    """Return a result in the time zone of the values, and masked if the reduction asks for it."""
    if isinstance(result, Leaf) and type.parameters:
        result = result.with_parameters(with_common_zone({}, result.dtype, [type.parameters]))
    return Option(result.xp.greater(counts, 0), result) if reduction.mask_identity else result


def _as_record(xp: NumpyLike, state: State) -> Record:
    fields = {key: Leaf(xp, buffer) for key, buffer in state.items()}
    return Record(xp, fields, xp.length(state["count"]))


def _as_state(record: Layout) -> State:
    assert isinstance(record, Record)
    return {key: numbers_of(record.field(key)) for key in record.fields}
