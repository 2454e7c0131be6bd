"""The loops of page decoding that NumPy cannot do: packed integers, list lengths and strings.

Runs and levels are worked through several values at a time, so the last iteration may go past the
end of an input or an output. Both are padded here, and every other access is checked.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.llvm.emitter import BYTE, POINTER, Function, Memory, Value, Variable
from serrate.backends.cpu.llvm.jit import addresses
from serrate.backends.cpu.llvm.kernel import Procedure
from serrate.backends.cpu.llvm.maps import cast
from serrate.backends.host_memory import pooled
from serrate.ir.functions import INDEX, DType

_GROUP, _BYTES_AT_ONCE, _BLOCK = 8, 32, 64
_WIDEST_INDEX = 32
_PADDING = bytes(64)
_DAMAGED = 1


def unpack_bytes(runs: memoryview, width: int, count: int) -> NDArray[np.uint8]:
    """Return so many levels or booleans, of at most eight bits each."""
    out = pooled(count + _BLOCK, BYTE)
    if not 0 <= width <= 8 or _call(_write_bytes, (), *_padded(runs), width, out, count):
        raise ValueError("a page's levels or booleans are cut short")
    return out[:count]


def look_up(runs: memoryview, width: int, count: int, dictionary: NDArray[Any]) -> NDArray[Any]:
    """Return the entries of a contiguous dictionary at so many indexes."""
    out = pooled(count + _GROUP, dictionary.dtype)
    arguments = (*_padded(runs), width, out, count, dictionary, len(dictionary))
    is_possible = 0 <= width <= _WIDEST_INDEX and len(dictionary)
    if not is_possible or _call(_write_lookup, (dictionary.itemsize,), *arguments):
        raise ValueError("a page's indexes are cut short, or do not fit its dictionary")
    return out[:count]


def count_items(
    repetitions: NDArray[np.uint8], definitions: NDArray[np.uint8], floors: list[int], depth: int
) -> NDArray[np.int64]:
    """Return the items before the first list at a depth, and then those in each list.

    The levels are from `unpack_bytes`. An entry starts something at depth ``k`` if its repetition
    level is at most ``k``, and its definition level at least ``floors[k]``.
    """
    entries = min(len(repetitions), len(definitions))
    counts = pooled(entries + 1, INDEX)
    levels = (repetitions, definitions, entries)
    return counts[: _call(_write_counts, (), *levels, depth, *floors[depth : depth + 2], counts)]


def split_strings(page: memoryview, count: int) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return the lengths and the joined bytes of so many strings, each stored after its length."""
    stored = np.frombuffer(page, BYTE)
    if 0 <= 4 * count <= len(stored):
        counts, data = pooled(count, INDEX), pooled(len(stored) + _BYTES_AT_ONCE, BYTE)
        if (size := _call(_write_strings, (), stored, len(stored), count, counts, data)) >= 0:
            return counts, data[:size]
    raise ValueError("a page's strings are cut short")


def _padded(runs: memoryview) -> tuple[bytes, int]:
    return b"".join((runs, _PADDING)), len(runs)


def _call(write: Callable[..., None], options: tuple[Hashable, ...], *arguments: Any) -> int:
    words = [x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments]
    return _function(Procedure(write, options), len(words))(*words)


@functools.cache
def _function(procedure: Procedure, arity: int) -> Callable[..., int]:
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * arity)
    return signature(addresses([procedure])[procedure])


class _Runs:
    """Writes the walk through Parquet's hybrid of repeated and bit-packed runs."""

    def __init__(self, code: Function, dtype: DType) -> None:
        self._code = code
        self._source, self._size = Memory(code.parameter(POINTER), BYTE), code.parameter(INDEX)
        self.width = code.parameter(INDEX)
        self._out, self._count = Memory(code.parameter(POINTER), dtype), code.parameter(INDEX)

    def walk(
        self,
        stride: int,
        repeated: Callable[[Memory, Value], None],
        packed: Callable[[Memory, Memory, Value], None],
    ) -> None:
        """Write a loop that decodes ``stride`` items at a time, by calling one of two writers.

        ``repeated`` gets the output and the value of a repeated run. ``packed`` gets the output,
        the packed bits, and how many of the run's values are left.
        """
        code, width = self._code, self.width
        at, done = Variable(code.lift(0)), Variable(code.lift(0))
        with code.repeat(lambda: done.value < self._count):
            header = self._varint(at)
            is_packed = (header & 1).equals(1)
            length = is_packed.select((header >> 1) * _GROUP, header >> 1)
            length = length.at_most(self._count - done.value)
            source, out = self._source + at.value, self._out + done.value
            at.value += (is_packed.select(length * width, width) + 7) >> 3
            self._require(at.value <= self._size)
            with code.when(is_packed), code.count(0, length, stride) as i:
                packed(out + i, source + (i >> 3) * width, length - i)
            with code.when(~is_packed):
                value = _word(source) & _low_bits(width)
                with code.count(0, length, stride) as i:
                    repeated(out + i, value)
            done.value += length

    def _varint(self, at: Variable) -> Value:
        code = self._code
        value, shift, byte = (Variable(code.lift(first)) for first in (0, 0, 0x80))
        with code.repeat(lambda: byte.value > 0x7F):
            self._require((at.value < self._size) & (shift.value < 32))
            byte.value = cast(self._source[at.value], INDEX)
            value.value |= (byte.value & 0x7F) << shift.value
            at.value += 1
            shift.value += 7
        return value.value

    def _require(self, condition: Value) -> None:
        with self._code.when(~condition):
            self._code.leave(_DAMAGED)


def _word(source: Memory) -> Value:
    return Memory(source.pointer, INDEX)[0]


def _low_bits(count: Value) -> Value:
    return (count.code.lift(1) << count) - 1


def _write_bytes(code: Function) -> None:
    runs, groups = _Runs(code, BYTE), range(_BYTES_AT_ONCE // _GROUP)

    def repeated(out: Memory, value: Value) -> None:
        for group in groups:
            Memory(out.pointer, INDEX)[group] = value * 0x0101010101010101

    def packed(out: Memory, source: Memory, _: Value) -> None:
        for group, word in enumerate([_word(source + runs.width * group) for group in groups]):
            Memory(out.pointer, INDEX)[group] = _spread(word, runs.width)

    # Most runs end within one iteration, so the loop's exit is seldom mispredicted.
    runs.walk(_BYTES_AT_ONCE, repeated, packed)


def _spread(word: Value, width: Value) -> Value:
    """Give eight packed values a byte each: split them into halves, then quarters, then eighths."""
    for values, lanes in ((4, 1), (2, 0x100000001), (1, 0x1000100010001)):
        mask = _low_bits(width * values) * lanes
        word = word & mask | (word >> width * values & mask) << 8 * values
    return word


def _write_lookup(code: Function, itemsize: int) -> None:
    dtype = np.dtype(f"u{itemsize}")
    runs = _Runs(code, dtype)
    dictionary, last = Memory(code.parameter(POINTER), dtype), code.parameter(INDEX) - 1
    largest = Variable(code.lift(0))

    def repeated(out: Memory, index: Value) -> None:
        largest.value = largest.value.at_least(index)
        entry = dictionary[index.at_most(last)]
        for k in range(_GROUP):
            out[k] = entry

    def packed(out: Memory, source: Memory, wanted: Value) -> None:
        for k in range(_GROUP):
            bit = runs.width * k
            index = _word(source + (bit >> 3)) >> (bit & 7) & _low_bits(runs.width)
            # A run is padded to a whole group, with any bits.
            index = (wanted > k).select(index, 0)
            largest.value = largest.value.at_least(index)
            out[k] = dictionary[index.at_most(last)]

    runs.walk(_GROUP, repeated, packed)
    code.leave((largest.value > last).select(_DAMAGED, 0))


def _write_counts(code: Function) -> None:
    repetitions, definitions = (Memory(code.parameter(POINTER), BYTE) for _ in range(2))
    entries, depth, list_floor, item_floor = (code.parameter(INDEX) for _ in range(4))
    counts = Memory(code.parameter(POINTER), INDEX)
    written, total, counted = (Variable(code.lift(0)) for _ in range(3))

    def end_list(items_so_far: Value) -> None:
        counts[written.value] = items_so_far - counted.value
        counted.value = items_so_far
        written.value += 1

    with code.count(0, entries, _BLOCK) as first:
        left = entries - first
        real = (left < _BLOCK).select(_low_bits(left & _BLOCK - 1), -1)

        def starts(level: Value, floor: Value) -> Value:
            is_new = (repetitions + first).load(_BLOCK) <= cast(level, BYTE).spread(_BLOCK)
            is_defined = (definitions + first).load(_BLOCK) >= cast(floor, BYTE).spread(_BLOCK)
            return (is_new & is_defined).bits() & real

        lists, items = Variable(starts(depth, list_floor)), starts(depth + 1, item_floor)
        with code.repeat(lambda: lists.value.differs(0)):
            before = ~lists.value & (lists.value - 1)
            end_list(total.value + (items & before).intrinsic("ctpop"))
            lists.value &= lists.value - 1
        total.value += items.intrinsic("ctpop")
    end_list(total.value)
    code.leave(written.value)


def _write_strings(code: Function) -> None:
    stored, size = Memory(code.parameter(POINTER), BYTE), code.parameter(INDEX)
    count = code.parameter(INDEX)
    counts, data = Memory(code.parameter(POINTER), INDEX), Memory(code.parameter(POINTER), BYTE)
    at, filled = Variable(code.lift(0)), Variable(code.lift(0))
    with code.count(0, count) as i:
        start = at.value + 4
        with code.when(start > size):
            code.leave(-1)
        length = cast(Memory((stored + at.value).pointer, np.dtype(np.uint32))[0], INDEX)
        with code.when(start + length > size):
            code.leave(-1)
        # A copy of a fixed size is one instruction, and the next string overwrites its excess.
        is_short = (length <= _BYTES_AT_ONCE) & (start + _BYTES_AT_ONCE <= size)
        with code.when(is_short):
            data[filled.value] = (stored + start).load(_BYTES_AT_ONCE)
        with code.when(~is_short):
            (data + filled.value).copy_from(stored + start, length)
        counts[i], at.value = length, start + length
        filled.value += length
    code.leave(filled.value)
