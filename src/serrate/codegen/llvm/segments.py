"""The steps for primitives that work segment by segment. Arguments are as in `routines`.

Most lists are short, and a loop over one mispredicts its exit. So each routine does a fixed amount
of work that covers a short list without a branch, and loops only for the rest of a long one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from serrate.codegen.llvm.emitter import VECTOR_LOOP, Memory, Value, Variable
from serrate.codegen.llvm.frame import PADDING, StepFunction
from serrate.codegen.llvm.maps import cast
from serrate.program.functions import BOOL, FLOAT, INDEX, DType

_SHORT = 4
_RUN = 16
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


def expand(code: StepFunction) -> None:
    """Write each segment's number too many times; the next segment overwrites the excess."""
    result, room, end = code.data(0), code.length(0), Variable(code.lift(0))
    width = PADDING // INDEX.itemsize
    with _segments(code, code.data(1), code.length(1) - 1, end, room) as (segment, start, stop):
        for k in range(width):
            (result + start)[k] = segment
        with code.count(start + width, stop, width) as position:
            for k in range(width):
                (result + position)[k] = segment
    with code.count(end.value, room) as i:
        result[i] = 0


def reduce(code: StepFunction, reducer: str, dtype: DType, reduced: DType) -> None:
    """Reduce a few items at a time, reading the identity in place of those past the end."""
    result, values = code.data(0, reduced), code.data(1, dtype)
    identity = code.lift(_identity(reducer, dtype), dtype)
    spare = Variable(identity).memory
    count, end = code.length(0).at_most(code.length(2) - 1), Variable(code.lift(0))
    by_position = reducer.startswith("arg")

    def item(position: Value) -> Value:
        return (values + position).where(position < stop, spare)[0]

    def include(position: Value) -> None:
        if reducer == "sum":
            best.value += cast(item(position), reduced)
        elif reducer == "prod":
            best.value *= cast(item(position), reduced)
        else:
            value = item(position)
            better = value < best.value if reducer.endswith("min") else value > best.value
            best.value = better.select(value, best.value)
            place.value = better.select(position, place.value)

    with _segments(code, code.data(2), count, end, code.length(1)) as (segment, start, stop):
        best = Variable(item(start) if by_position else cast(identity, reduced))
        place = Variable(start)
        for k in range(by_position, _SHORT):
            include(start + k)
        with code.count(start + _SHORT, stop, _SHORT) as position:
            for k in range(_SHORT):
                include(position + k)
        found = (start < stop).select(place.value - start, -1)
        result[segment] = found if by_position else best.value


def _identity(reducer: str, dtype: DType) -> float:
    if reducer in ("sum", "prod"):
        return reducer == "prod"
    if dtype == BOOL:
        return reducer.endswith("min")
    if dtype.kind == "f":
        return math.inf if reducer.endswith("min") else -math.inf
    return np.iinfo(dtype).max if reducer.endswith("min") else np.iinfo(dtype).min


def reduce_booleans(code: StepFunction, reducer: str, reduced: DType) -> None:
    """Find the sum, min or max by counting the bits of many items at once."""
    result, values, length = code.data(0, reduced), code.data(1, BOOL), code.length(1)
    count, end = code.length(0).at_most(code.length(2) - 1), Variable(code.lift(0))
    with _segments(code, code.data(2), count, end, length) as (segment, start, stop):
        found, position = Variable(code.lift(0)), Variable(start)

        def include() -> None:
            taken = (stop - position.value).at_most(_FLAGS)
            bits = (values + position.value).bits(_FLAGS) & ((code.lift(1) << taken) - 1)
            found.value += bits.intrinsic("ctpop")
            position.value += taken

        with code.when(stop + _FLAGS <= length):
            include()
        with code.when(position.value < stop):
            with code.repeat(lambda: position.value + _FLAGS <= stop):
                include()
            with code.count(position.value, stop) as i:
                found.value += cast(values[i], INDEX)
        every = found.value.equals(stop - start)
        result[segment] = every if reducer == "min" else cast(found.value, reduced)


def sum_integers(code: StepFunction, dtype: DType) -> None:
    """Subtract running sums, kept in scratch (3): wrapping integers lose nothing by it."""
    result, values, sums = code.data(0), code.data(1, dtype), code.data(3)
    length, total = code.length(1), Variable(code.lift(0))
    with code.count(0, length) as i:
        sums[i] = total.value
        total.value += cast(values[i], INDEX)
    sums[length] = total.value
    count, end = code.length(0).at_most(code.length(2) - 1), Variable(code.lift(0))
    with _segments(code, code.data(2), count, end, length) as (segment, start, stop):
        result[segment] = sums[stop] - sums[start]


def sort_keys(code: StepFunction, dtype: DType, descending: bool) -> None:
    """Write int64 keys that are in the order that `argsort` gives the values."""
    keys, values = code.data(0), code.data(1, dtype)
    with code.count(0, code.length(0).at_most(code.length(1)), hint=VECTOR_LOOP) as i:
        value = values[i]
        if dtype.kind == "f":
            # Adding zero makes -0.0 and 0.0 one key.
            bits = (cast(value, FLOAT) + 0.0).convert("bitcast", INDEX)
            key = bits ^ ((bits >> 63) & _INT64.max)
        else:
            key = cast(value, INDEX) ^ (_INT64.min if dtype.kind == "u" else 0)
        keys[i] = value.differs(value).select(_INT64.min, ~key if descending else key)


def argsort(code: StepFunction) -> None:
    """Sort keys (1) stably: short runs by counting ranks, then merges through scratch (3)."""
    result, keys, scratch = code.data(0), code.data(1), code.data(3)
    room, end = code.length(0), Variable(code.lift(0))
    with _segments(code, code.data(2), code.length(2) - 1, end, room) as (_, start, stop):
        _rank_short(result, keys, start, stop)
        with code.when(stop - start > _SHORT):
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
    """Reads and writes past the segment land in the next one, or in the padding."""
    held = [(start + k < stop).select(keys[start + k], _INT64.max) for k in range(_SHORT)]
    for k, key in enumerate(held):
        rank = start
        for j, other in enumerate(held):
            rank += cast(other <= key if j < k else other < key, INDEX)
        result[rank] = start + k


def _rank_run(code: StepFunction, result: Memory, keys: Memory, start: Value, stop: Value) -> None:
    with code.count(start, stop) as i:
        key, rank = keys[i], Variable(start)
        with code.count(start, stop) as j:
            rank.value += cast((keys[j] < key) | (keys[j].equals(key) & (j < i)), INDEX)
        result[rank.value] = i


def _merge(
    code: StepFunction, result: Memory, runs: Memory, keys: Memory, bounds: tuple[Value, ...]
) -> None:
    first, middle, last = bounds
    left, right = Variable(first), Variable(middle)
    with code.count(first, last) as i:
        a, b = runs[left.value.at_most(last - 1)], runs[right.value.at_most(last - 1)]
        from_left = (right.value >= last) | ((left.value < middle) & (keys[a] <= keys[b]))
        result[i] = from_left.select(a, b)
        left.value += cast(from_left, INDEX)
        right.value += cast(~from_left, INDEX)
