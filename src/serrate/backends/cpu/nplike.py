"""The primitives in NumPy: eager arrays run on these, and every kernel must match them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
from dask.utils import format_bytes, parse_bytes
from numpy.typing import NDArray

from serrate.backends.nplike import (
    MISSING,
    Buffer,
    NumpyLike,
    Scalar,
    Value,
)
from serrate.backends.system_memory import system_memory
from serrate.ir.failure import Failure, TooLargeError
from serrate.ir.functions import INDEX, DType, evaluate, identity, reduced_dtype, sum_dtype
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES, Params

_ALWAYS_FITS = 1 << 24


class Numpy(NumpyLike):
    """Buffers are contiguous NumPy arrays."""

    name = "numpy"

    def length(self, buffer: Buffer) -> Scalar:
        return len(buffer)

    def same(self, first: Value, second: Value) -> bool:
        return first is second or (np.ndim(first) == np.ndim(second) == 0 and first == second)

    def known(self, count: Scalar) -> int | None:
        return int(count)

    def primitive(self, name: str, *args: Value, params: Params = (), length: Any = None) -> Value:
        # Each primitive has a method of its own here, which is its definition.
        return PRIMITIVES[name].evaluate(self, args, params, length)

    def constant(self, table: NDArray[Any]) -> Buffer:
        return np.ascontiguousarray(table)

    def arange(self, length: Scalar) -> Buffer:
        _require_room(length)
        return np.arange(length, dtype=INDEX)

    def full(self, length: Scalar, value: Scalar) -> Buffer:
        _require_room(length)
        return np.full(length, value)

    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        return evaluate(function, operands, dtype)

    def take(self, values: Buffer, index: Buffer, fill: Scalar | None = None) -> Buffer:
        outside = _outside(index, len(values))
        if not np.count_nonzero(outside):
            return values.take(index)
        if len(values):
            result = values.take(index, mode="clip")
        else:
            result = np.empty(len(index), values.dtype)
        result[outside] = np.zeros((), values.dtype) if fill is None else fill
        return result

    def slice(self, values: Buffer, start: Scalar, length: Scalar) -> Buffer:
        if 0 <= start <= len(values) - length:
            return values[start : start + length]
        return self.take(values, self.arange(length) + start)

    def concat(self, buffers: Sequence[Buffer]) -> Buffer:
        return np.concatenate(buffers)

    def scatter(self, base: Buffer, index: Buffer, values: Buffer) -> Buffer:
        inside = ~_outside(index, len(base))
        result = base.copy()
        result[index[inside]] = values[inside]
        return result

    def item(self, values: Buffer, position: Scalar) -> Scalar:
        return values[position] if 0 <= position < len(values) else np.zeros((), values.dtype)[()]

    def cumulative_sum(self, values: Buffer) -> Buffer:
        sums = np.zeros(len(values) + 1, sum_dtype(values.dtype))
        with np.errstate(all="ignore"):
            np.add.accumulate(values, dtype=sums.dtype, out=sums[1:])
        return sums

    def expand(self, offsets: Buffer, length: Scalar) -> Buffer:
        _require_room(length)
        return self.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])

    def nonzero(self, mask: Buffer, length: Scalar) -> Buffer:
        return np.flatnonzero(mask)

    def reduce(self, reducer: str, values: Buffer, offsets: Buffer) -> Buffer:
        if reducer in ("argmin", "argmax"):
            return self._position_of_best(reducer, values, offsets)
        dtype = reduced_dtype(reducer, values.dtype)
        result = np.full(len(offsets) - 1, identity(reducer, dtype), dtype)
        if reducer in ("sum", "prod") and dtype.kind not in "iu":
            # reduceat would add pairwise; at() goes in order, as the kernels do.
            parents, wide = self.expand(offsets, len(values)), values.astype(dtype, copy=False)
            with np.errstate(all="ignore"):
                _REDUCERS[reducer].at(result, parents, wide)
            return result
        if dtype.kind == "f":
            # Through a position, so that the first of 0.0 and -0.0 wins, as in the kernels.
            values = np.where(np.isnan(values), identity(reducer, dtype), values)
            best = self._position_of_best("arg" + reducer, values, offsets)
            return np.where(best == MISSING, result, self.take(values, offsets[:-1] + best))
        filled = offsets[1:] > offsets[:-1]
        wide_type = dtype if dtype.kind in "iu" else None
        result[filled] = _REDUCERS[reducer].reduceat(values, offsets[:-1][filled], dtype=wide_type)
        return result

    def _position_of_best(self, reducer: str, values: Buffer, offsets: Buffer) -> Buffer:
        counts = offsets[1:] - offsets[:-1]
        filled = counts > 0
        starts = offsets[:-1][filled]
        best = _REDUCERS[reducer.removeprefix("arg")].reduceat(values, starts)
        hit = values == np.repeat(best, counts[filled])
        hit[starts] |= values[starts] != values[starts]
        first_hit = np.minimum.reduceat(np.where(hit, self.arange(len(hit)), len(hit)), starts)
        result = np.full(len(counts), MISSING, INDEX)
        result[filled] = first_hit - starts
        return result

    def argsort(self, values: Buffer, offsets: Buffer, descending: bool = False) -> Buffer:
        keys = [values]
        if descending:
            keys = [-values if values.dtype.kind == "f" else ~values]
        if values.dtype.kind == "f":
            keys.append(~np.isnan(values))
        return np.lexsort([*keys, self.expand(offsets, len(values))])

    def searchsorted(self, table: Buffer, values: Buffer, side: str = "left") -> Buffer:
        return table.searchsorted(values, side=side)

    def bincount(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        sums = np.zeros(length, sum_dtype(weights.dtype))
        self.add_at(sums, index, weights)
        return sums

    def add_at(self, sums: Buffer, index: Buffer, weights: Buffer) -> None:
        """Continue a `bincount` in place."""
        inside = ~_outside(index, len(sums))
        with np.errstate(all="ignore"):
            np.add.at(sums, index[inside], weights[inside].astype(sums.dtype))

    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        if not np.all(condition):
            raise failure.error(failed_details(condition, details))
        return value

    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        return opaque(*buffers)


def failed_details(condition: Value, details: Sequence[Value]) -> list[Any]:
    """Return the details of a check, on the host, at the first item that fails."""
    first = np.argmin(condition)
    return [detail[first] if np.ndim(detail) else detail for detail in details]


def _require_room(length: Scalar) -> None:
    """Refuse a buffer so long that the system might kill the process.

    An operation makes several buffers of one length, so each gets only a share of the memory.
    """
    if length < _ALWAYS_FITS:
        return
    needed = int(length) * INDEX.itemsize
    configured = parse_bytes(dask.config.get("serrate.memory-limit", None) or 0)
    limit = max(system_memory() // 8, configured)
    if needed > limit:
        raise NoRoomError(needed, limit)


class NoRoomError(TooLargeError):
    """An eager array is too large. Inside a task, the tile is split instead."""

    def __str__(self) -> str:
        return (
            f"one column of the result needs {format_bytes(self.needed)}, "
            f"but the limit is {format_bytes(self.limit)}\n"
            "Select fewer items before this step, make the array lazy with its repartition(), "
            "or raise the dask setting serrate.memory-limit."
        )


def _outside(index: Buffer, length: int) -> Buffer:
    # Unsigned, a negative index is a huge one: one comparison covers both ends.
    return index.view(np.uint64) >= length


_REDUCERS = {"sum": np.add, "prod": np.multiply, "min": np.fmin, "max": np.fmax}

NUMPY = Numpy()
