"""The kernels for primitives that work segment by segment.

Most lists are short, and a loop over one mispredicts its exit. So each routine does a fixed amount
of work that covers a short list without a branch, and loops only for the rest of a long one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from serrate.backends.cpu.llvm.emitter import VECTOR_LOOP, Memory, Value, Variable
from serrate.backends.cpu.llvm.frame import PADDING, StepFunction
from serrate.backends.cpu.llvm.kernel import Signature, routine
from serrate.backends.cpu.llvm.maps import cast
from serrate.ir.functions import BOOL, FLOAT, INDEX, DType, identity

_LANES = PADDING // INDEX.itemsize
_ORDERED_LANES = 4
_RUN = 64
_FLAGS = 32
_INT64 = np.iinfo(np.int64)


@contextmanager
def _segments(
    code: StepFunction, offsets: Memory, count: Value, end: Variable, limit: Value
) -> Iterator[tuple[Value, Value, Value]]:
    """Visit each segment's number, start and stop, kept in order and within ``0..limit``."""
    with code.count(0, count) as segment:
        start = end.value
        stop = end.value = offsets[segment + 1].at_most(limit).at_least(start)
        yield segment, start, stop


@contextmanager
def _windows(start: Value, stop: Value, lanes: int) -> Iterator[Value]:
    """Visit every few positions of a segment, and its start even if it is empty."""
    first, more = Variable(start), Variable(start.like(True, BOOL))
    with start.code.repeat(lambda: more.value):
        yield first.value
        first.value += lanes
        more.value = first.value < stop


@routine("expand")
def expand(code: StepFunction, _: Signature) -> None:
    """Write each segment's number too many times; the next segment overwrites the excess."""
    result, room, end = code.data(0), code.length(0), Variable(code.lift(0))
    with (
        _segments(code, code.data(1), code.length(1) - 1, end, room) as (segment, start, stop),
        _windows(start, stop, _LANES) as first,
    ):
        result[first] = segment.spread(_LANES)
    with code.count(end.value, room) as i:
        result[i] = 0


@routine("reduce")
def reduce(code: StepFunction, signature: Signature) -> None:
    """Reduce a vector of items at a time, with the identity in place of those past the end."""
    (dtype, _), reduced, (reducer,) = signature
    if dtype == BOOL and reducer in ("sum", "min", "max"):
        _reduce_booleans(code, reducer, reduced)
        return
    result, values = code.data(0, reduced), code.data(1, dtype)
    count, end = code.length(0).at_most(code.length(2) - 1), Variable(code.lift(0))
    with _segments(code, code.data(2), count, end, code.length(1)) as (segment, start, stop):
        if reducer in ("sum", "prod"):
            result[segment] = _total(reducer, values, start, stop, reduced)
        else:
            best, place = _extremum(reducer, values, start, stop)
            result[segment] = place if reducer.startswith("arg") else best


def _total(reducer: str, values: Memory, start: Value, stop: Value, wide: DType) -> Value:
    combine = operator.add if reducer == "sum" else operator.mul
    lanes = _ORDERED_LANES if wide.kind == "f" else _LANES
    total = Variable(start.like(identity(reducer, wide), wide))
    fill = start.code.lift(identity(reducer, values.dtype), values.dtype, lanes)
    with _windows(start, stop, lanes) as first:
        items = cast((values + first).window(stop - first, fill), wide)
        if wide.kind == "f":
            for lane in range(lanes):
                total.value = combine(total.value, items.lane(lane))
        else:
            total.value = combine(total.value, _across(items, combine).lane(0))
    return total.value


def _extremum(reducer: str, values: Memory, start: Value, stop: Value) -> tuple[Value, Value]:
    """Return the best value, and the place of the first item that has it."""

    def is_better(x: Value, y: Value) -> Value:
        return x < y if reducer.endswith("min") else x > y

    def better(earlier: Value, later: Value) -> Value:
        return is_better(later, earlier).select(later, earlier)

    worst = start.like(identity(reducer, values.dtype), values.dtype)
    fill, best, place = worst.spread(_LANES), Variable(worst), Variable(start)
    with _windows(start, stop, _LANES) as first:
        items = better(fill, (values + first).window(stop - first, fill))  # without NaN
        top = _across(items, better)
        lane = items.equals(top).bits().intrinsic("cttz", start.like(False, BOOL))
        place.value = is_better(top.lane(0), best.value).select(first + lane, place.value)
        best.value = better(best.value, top.lane(0))
    leading = (values + start).window(stop - start, fill).lane(0)
    found = leading.differs(leading).select(0, place.value - start)
    return best.value, (start < stop).select(found, -1)


def _across(vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combine neighbours, then neighbouring pairs, and so on. Lane zero keeps their order."""
    width = 1
    while width < vector.lanes:
        vector = combine(vector, vector.shuffled([k ^ width for k in range(vector.lanes)]))
        width *= 2
    return vector


def _reduce_booleans(code: StepFunction, reducer: str, reduced: DType) -> None:
    """Find the sum, min or max by counting the bits of many items at once."""
    result, values, length = code.data(0, reduced), code.data(1, BOOL), code.length(1)
    offsets, count = code.data(2), code.length(0).at_most(code.length(2) - 1)

    def reduced_from(found: Value, items: Value) -> Value:
        return found.equals(items) if reducer == "min" else cast(found, reduced)

    end = Variable(code.lift(0))
    with code.count(0, count, _LANES) as first:
        some, start = Variable((count - first).at_most(_LANES)), end.value
        with code.when(some.value.equals(_LANES) & (start + 64 <= length)):
            starts, stops = (
                (offsets + (first + k)).load(_LANES) - start.spread(_LANES) for k in (0, 1)
            )
            fit = stops.below(64) & (starts <= stops) & (starts >= 0)
            with code.when((~fit).bits().equals(0)):
                # One word has the bits of a whole vector of segments.
                bits = (values + start).load(64).bits().spread(_LANES)
                own = (bits & ~(bits.like(-1) << stops)) >> starts
                result[first] = reduced_from(own.intrinsic("ctpop"), stops - starts)
                some.value, end.value = code.lift(0), offsets[first + _LANES]
        with _segments(code, offsets + first, some.value, end, length) as (k, start, stop):
            result[first + k] = reduced_from(_count_true(values, start, stop, length), stop - start)


def _count_true(values: Memory, start: Value, stop: Value, length: Value) -> Value:
    code = start.code
    found, position = Variable(code.lift(0)), Variable(start)

    def include() -> None:
        taken = (stop - position.value).at_most(_FLAGS)
        bits = (values + position.value).load(_FLAGS).bits() & ((code.lift(1) << taken) - 1)
        found.value += bits.intrinsic("ctpop")
        position.value += taken

    with code.when(stop + _FLAGS <= length):
        include()
    with code.when(position.value < stop):
        with code.repeat(lambda: position.value + _FLAGS <= stop):
            include()
        with code.count(position.value, stop) as i:
            found.value += cast(values[i], INDEX)
    return found.value


def _write_keys(code: StepFunction, keys: Memory, dtype: DType, descending: bool) -> None:
    """Write int64 keys that are in the order that `argsort` gives the values."""
    values = code.data(1, dtype)
    with code.count(0, code.length(0).at_most(code.length(1)), hint=VECTOR_LOOP) as i:
        value = values[i]
        if dtype.kind == "f":
            # Adding zero makes -0.0 and 0.0 one key.
            bits = (cast(value, FLOAT) + 0.0).convert("bitcast", INDEX)
            key = bits ^ ((bits >> 63) & _INT64.max)
        else:
            key = cast(value, INDEX) ^ (_INT64.min if dtype.kind == "u" else 0)
        keys[i] = value.differs(value).select(_INT64.min, ~key if descending else key)


@routine("argsort", scratch=2)
def argsort(code: StepFunction, signature: Signature) -> None:
    """Sort stably by integer keys: short runs by counting ranks, and then merges."""
    result, keys, scratch = code.data(0), code.data(3), code.data(4)
    _write_keys(code, keys, signature.dtypes[0], bool(signature.params[0]))
    room, end = code.length(0), Variable(code.lift(0))
    with _segments(code, code.data(2), code.length(2) - 1, end, room) as (_, start, stop):
        _rank_short(result, keys, start, stop)
        # Lists are often stored in order, and seeing that costs little beside sorting a long one.
        descents = Variable(code.lift(0))
        with code.when(stop - start > _LANES):
            result[start] = start
            with code.count(start + 1, stop, hint=VECTOR_LOOP) as i:
                result[i] = i
                descents.value += cast(keys[i] < keys[i - 1], INDEX)
        with code.when(descents.value > 0):
            with code.count(start, stop, _RUN) as first:
                _rank_run(code, result, keys, first, (first + _RUN).at_most(stop))
            width = Variable(code.lift(_RUN))
            with code.repeat(lambda: width.value < stop - start):
                (scratch + start).copy_from(result + start, stop - start)
                with code.count(start, stop, width.value * 2) as first:
                    middle = (first + width.value).at_most(stop)
                    last = (middle + width.value).at_most(stop)
                    _merge(code, result, scratch, keys, (first, middle, last))
                width.value *= 2
    with code.count(end.value, room) as i:
        result[i] = i


def _rank_short(result: Memory, keys: Memory, start: Value, stop: Value) -> None:
    """Sort a segment that fits in one vector, by counting the keys that come before each.

    Writes past its end land in the next segment, which overwrites them, or in the padding.
    """
    places = start.code.lane_numbers(_LANES)
    held = (keys + start).window(stop - start, places.like(_INT64.max))
    ranks = places.like(0)
    for lane in range(_LANES):
        ranks += _goes_after(held, places, held.shuffled([lane] * _LANES), places.like(lane))
    for lane in range(_LANES):
        (result + start)[ranks.lane(lane)] = start + lane


def _rank_run(code: StepFunction, result: Memory, keys: Memory, start: Value, stop: Value) -> None:
    with code.count(start, stop, _LANES) as first:
        places = first.spread(_LANES) + code.lane_numbers(_LANES)
        held = (keys + first).window(stop - first, places.like(_INT64.max))
        ranks = Variable(places.like(0))
        with code.count(start, stop) as i:
            ranks.value += _goes_after(held, places, keys[i].spread(_LANES), i.spread(_LANES))
        for lane in range(_LANES):
            (result + start)[ranks.value.lane(lane)] = first + lane


def _goes_after(keys: Value, places: Value, other: Value, place: Value) -> Value:
    return cast((places > place).select(keys >= other, keys > other), INDEX)


def _merge(
    code: StepFunction, result: Memory, runs: Memory, keys: Memory, bounds: tuple[Value, ...]
) -> None:
    """Merge from both ends at once, since each comparison has to wait for the one before."""
    first, middle, last = bounds
    left, right = Variable(first), Variable(middle)
    left_end, right_end = Variable(middle), Variable(last)
    with code.count(0, (last - first + 1) >> 1) as i:
        a, b = runs[left.value.at_most(last - 1)], runs[right.value.at_most(last - 1)]
        from_left = (right.value >= last) | ((left.value < middle) & (keys[a] <= keys[b]))
        result[first + i] = from_left.select(a, b)
        left.value += cast(from_left, INDEX)
        right.value += cast(~from_left, INDEX)

        a, b = (runs[(end.value - 1).at_least(first)] for end in (left_end, right_end))
        is_left_larger = (left_end.value > first) & (keys[a] > keys[b])
        from_left = (right_end.value <= middle) | is_left_larger
        result[last - 1 - i] = from_left.select(a, b)
        left_end.value -= cast(from_left, INDEX)
        right_end.value -= cast(~from_left, INDEX)
