"""The methods of the reducers that compare values.

Times compare as their ticks, of which NaT is the least. Complex numbers compare by their real
parts, then by their imaginary parts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from serrate.algorithms.reduce.across_lists import Position
from serrate.algorithms.reduce.method import Method, State, numbers_of
from serrate.algorithms.times.units import NAT
from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.ir.functions import BOOL, INDEX, DType, identity
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.segments import Segments


@dataclass(frozen=True)
class Truth(Method):
    """``any`` and ``all``: the ``max`` and the ``min`` of booleans."""

    end: str

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        return self.combine({"truth": values.xp.astype(numbers_of(values), BOOL)}, groups)

    def combine(self, states: State, groups: Segments) -> State:
        return {"truth": groups.reduce(self.end, states["truth"])}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return Leaf(xp, state["truth"])


@dataclass(frozen=True)
class Extremum(Method):
    """The ``min`` or ``max``, as ``end`` says, of real numbers or times.

    With ``nan_wins``, a group that holds any NaN or NaT gives that as its result.
    """

    end: str
    dtype: DType
    nan_wins: bool
    initial: Any = None

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        xp, data = values.xp, numbers_of(values)
        state = {"value": groups.reduce(self.end, _ordered(xp, data))}
        return state | self._find_nan(groups, data)

    def _find_nan(self, groups: Segments, data: Buffer) -> State:
        if not (self.nan_wins and self.dtype.kind in "fcmM"):
            return {}
        return {"nan": groups.reduce("max", groups.xp.not_equal(data, data))}

    def combine(self, states: State, groups: Segments) -> State:
        nan = {"nan": groups.reduce("max", states["nan"])} if "nan" in states else {}
        return self._best(states, groups) | nan

    def _best(self, states: State, groups: Segments) -> State:
        return {"value": groups.reduce(self.end, states["value"])}

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        value, is_time = state["value"], self.dtype.kind in "mM"
        if "nan" in state:
            value = xp.where(state["nan"], NAT if is_time else math.nan, value)
        if is_time:
            value = xp.bitcast(value, self.dtype)
        if self.initial is not None:
            better = "minimum" if self.end == "min" else "maximum"
            value = xp.map(better, value, xp.astype(self.initial, self.dtype))
        return Leaf(xp, value)


class ComplexExtremum(Extremum):
    """The complex number at the position that `Best` finds."""

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        state = Best(self.end, self.dtype).start(values, groups, position)
        return state | self._find_nan(groups, numbers_of(values))

    def _best(self, states: State, groups: Segments) -> State:
        return Best(self.end, self.dtype).combine(states, groups)

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        nothing = math.inf if self.end == "min" else -math.inf
        value = xp.where(xp.greater(state["count"], 0), state["value"], nothing)
        value = xp.where(xp.less(state["stuck"], 0), value, math.nan)
        return super().finish(xp, state | {"value": value})


@dataclass(frozen=True)
class Range(Method):
    """``ptp``: the maximum less the minimum.

    With ``fill``, an empty group gives an int64 zero, which promotes the result's dtype as in
    Awkward.
    """

    low: Method
    high: Method
    fill: bool

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        return _joined(*(end.start(values, groups, position) for end in (self.low, self.high)))

    def combine(self, states: State, groups: Segments) -> State:
        low, high = _split(states)
        return _joined(self.low.combine(low, groups), self.high.combine(high, groups))

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        low, high = _split(state)
        ends = self.high.finish(xp, high), self.low.finish(xp, low)
        width = xp.subtract(*map(numbers_of, ends))
        if self.fill:
            width = xp.where(xp.greater(state["count"], 0), width, np.int64(0))
        return Leaf(xp, width)


def _joined(low: State, high: State) -> State:
    return {f"low {k}": x for k, x in low.items()} | {f"high {k}": x for k, x in high.items()}


def _split(state: State) -> list[State]:
    return [{key.removeprefix(end): x for key, x in state.items()} for end in ("low ", "high ")]


@dataclass(frozen=True)
class Best(Method):
    """``argmin`` or ``argmax``: the position of the first least or greatest value.

    As in Awkward, NaN is skipped unless it is a group's first value, in which case it wins. So the
    state holds the best ``value`` other than NaN, its ``position``, and ``stuck``: the position of
    the first value if that is NaN, and otherwise -1.
    """

    end: str
    dtype: DType

    def reduce(self, values: Layout, groups: Segments, position: Position | None) -> Layout:
        if self.dtype.kind == "c":
            return super().reduce(values, groups, position)
        xp = values.xp
        best = self._place_of_best(groups, _ordered(xp, numbers_of(values)))
        if position is not None:
            best = xp.take(position(), _place_in_content(groups, best), MISSING)
        return Leaf(xp, best)

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        xp, data = values.xp, _ordered(values.xp, numbers_of(values))
        positions = groups.local_index if position is None else position()
        is_nan = xp.not_equal(data, data)
        data = xp.where(is_nan, self._worst(xp.dtype(data)), data)
        return self._state(groups, data, positions, xp.where(is_nan, positions, MISSING))

    def combine(self, states: State, groups: Segments) -> State:
        xp = groups.xp
        filled, index = groups.filter(xp.greater(states["count"], 0))
        kept = [xp.take(states[key], index) for key in ("value", "position", "stuck")]
        return self._state(filled, *kept)

    def finish(self, xp: NumpyLike, state: State) -> Layout:
        return Leaf(xp, xp.where(xp.less(state["stuck"], 0), state["position"], state["stuck"]))

    def _worst(self, dtype: DType) -> Scalar:
        if dtype.kind != "c":
            return identity(self.end, dtype)
        part = identity(self.end, np.finfo(dtype).dtype)
        return complex(part, part)

    def _state(self, groups: Segments, values: Buffer, position: Buffer, stuck: Buffer) -> State:
        xp = groups.xp
        best = _place_in_content(groups, self._place_of_best(groups, values))
        first = xp.where(xp.greater(groups.counts, 0), groups.starts, MISSING)
        return {
            "value": xp.take(values, best),
            "position": xp.take(position, best, MISSING),
            "stuck": xp.take(stuck, first, MISSING),
        }

    def _place_of_best(self, groups: Segments, values: Buffer) -> Buffer:
        if self.dtype.kind != "c":
            return groups.reduce(f"arg{self.end}", values)
        xp, tied = groups.xp, True
        for part in ("real", "imag"):
            key = xp.map(part, values)
            key = xp.where(tied, key, self._worst(xp.dtype(key)))
            tied = xp.logical_and(tied, xp.equal(key, groups.repeat(groups.reduce(self.end, key))))
        return groups.reduce("argmax", tied)


def _ordered(xp: NumpyLike, data: Buffer) -> Buffer:
    return xp.bitcast(data, INDEX) if xp.dtype(data).kind in "mM" else data


def _place_in_content(groups: Segments, local: Buffer) -> Buffer:
    """Return positions within groups as positions among all their items, keeping missing ones."""
    xp = groups.xp
    return xp.where(xp.less(local, 0), MISSING, xp.add(groups.starts, local))
