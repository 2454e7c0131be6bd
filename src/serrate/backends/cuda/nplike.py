"""The primitives on a GPU. CuPy holds the memory; the kernels are those that programs run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cuda import device, primitives
from serrate.backends.cuda.kernels.loops import render_loop
from serrate.backends.cuda.support import has_map, has_primitive
from serrate.backends.nplike import Buffer, NumpyLike, Scalar, Value
from serrate.compiler.inlining import NATIVE_DTYPES
from serrate.compiler.loop import Instruction, Loop
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX, DType, reduced_dtype, sum_dtype
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES

_HELD = NATIVE_DTYPES | {np.dtype(code) for code in "eFD"}


def _or_on_host(method: Callable[..., Buffer]) -> Callable[..., Buffer]:
    """Leave a primitive to NumPy when its buffers have a dtype that kernels lack."""

    @functools.wraps(method)
    def primitive(self: Cupy, *arguments: Any, **options: Any) -> Buffer:
        dtypes = [x.dtype for x in arguments if _is_buffer(x)]
        if has_primitive(method.__name__, dtypes):
            return method(self, *arguments, **options)
        return self.constant(getattr(NUMPY, method.__name__)(*map(to_host, arguments), **options))

    return primitive


class Cupy(NumpyLike):
    """Buffers are contiguous CuPy arrays; those of a dtype that CuPy lacks are NumPy arrays.

    Scalars are on the host. Work goes to CuPy's current device and stream.
    """

    name = "cupy"

    def length(self, buffer: Buffer) -> Scalar:
        return len(buffer)

    def same(self, first: Value, second: Value) -> bool:
        return NUMPY.same(first, second)

    def known(self, count: Scalar) -> int | None:
        return int(count)

    def primitive(self, name: str, *args: Value, params: Any = (), length: Any = None) -> Value:
        return PRIMITIVES[name].evaluate(self, args, params, length)

    def constant(self, table: NDArray[Any]) -> Buffer:
        return device.upload(table) if table.dtype in _HELD else NUMPY.constant(table)

    def arange(self, length: Scalar) -> Buffer:
        return _run([Instruction("position", INDEX)], [], length)

    def full(self, length: Scalar, value: Scalar) -> Buffer:
        value = np.asarray(value)[()]
        if value.dtype not in NATIVE_DTYPES:
            return self.constant(NUMPY.full(length, value))
        return _run(_reads([value]), [value], length)

    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        buffer = next(filter(_is_buffer, operands), None)
        if buffer is None:
            return NUMPY.apply(function, operands, dtype)
        if not has_map(function, [operand.dtype for operand in operands], dtype):
            return self.constant(NUMPY.apply(function, [*map(to_host, operands)], dtype))
        applied = Instruction("map", dtype, tuple(range(len(operands))), function)
        return _run([*_reads(operands), applied], operands, len(buffer))

    @_or_on_host
    def take(self, values: Buffer, index: Buffer, fill: Scalar | None = None) -> Buffer:
        operands = [index, values.dtype.type(0 if fill is None else fill)]
        length = Instruction("length", INDEX, (), 2)
        gather = Instruction("gather", values.dtype, (0, 1, 2), 2)
        return _run([*_reads(operands), length, gather], [*operands, values], len(index))

    def slice(self, values: Buffer, start: Scalar, length: Scalar) -> Buffer:
        start, length = int(start), int(length)
        if 0 <= start <= len(values) - length:
            return values[start : start + length]
        return self.take(values, self.add(self.arange(length), start))

    def concat(self, buffers: Sequence[Buffer]) -> Buffer:
        if buffers[0].dtype not in NATIVE_DTYPES:
            return self.constant(NUMPY.concat([*map(to_host, buffers)]))
        return _filled(primitives.concat, sum(map(len, buffers)), buffers[0].dtype, *buffers)

    @_or_on_host
    def scatter(self, base: Buffer, index: Buffer, values: Buffer) -> Buffer:
        return _filled(primitives.scatter, len(base), base.dtype, base, index, values)

    def item(self, values: Buffer, position: Scalar) -> Scalar:
        return to_host(self.slice(values, position, 1))[0]

    @_or_on_host
    def cumulative_sum(self, values: Buffer) -> Buffer:
        return _filled(primitives.cumulative_sum, len(values) + 1, sum_dtype(values.dtype), values)

    def expand(self, offsets: Buffer, length: Scalar) -> Buffer:
        return _filled(primitives.expand, length, INDEX, offsets)

    def nonzero(self, mask: Buffer, length: Scalar) -> Buffer:
        return _filled(primitives.nonzero, length, INDEX, mask)

    @_or_on_host
    def reduce(self, reducer: str, values: Buffer, offsets: Buffer) -> Buffer:
        dtype = reduced_dtype(reducer, values.dtype)
        return _filled(primitives.reduce, len(offsets) - 1, dtype, values, offsets, reducer)

    @_or_on_host
    def argsort(self, values: Buffer, offsets: Buffer, descending: bool = False) -> Buffer:
        return _filled(primitives.argsort, len(values), INDEX, values, offsets, descending)

    @_or_on_host
    def searchsorted(self, table: Buffer, values: Buffer, side: str = "left") -> Buffer:
        return _filled(primitives.searchsorted, len(values), INDEX, table, values, side)

    @_or_on_host
    def bincount(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        sums = device.zeros(length, sum_dtype(weights.dtype))
        primitives.add_at(sums, [index, weights], weights.dtype, len(index))
        return sums

    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        if not _is_buffer(condition) or self.sum(condition) < len(condition):
            NUMPY.check(value, to_host(condition), failure, *map(to_host, details))
        return value

    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        return [self.constant(result) for result in opaque(*map(to_host, buffers))]


def to_host(value: Value) -> Any:
    """Return a CuPy array as a NumPy array, and anything else as it is."""
    return device.download(value) if isinstance(value, device.library().ndarray) else value


def _is_buffer(value: object) -> bool:
    return getattr(value, "ndim", 0) > 0


def _filled(fill: Callable[..., None], length: Scalar, dtype: DType, *arguments: Any) -> Buffer:
    out = device.empty(length, dtype)
    fill(out, *arguments)
    return out


def _reads(operands: Sequence[Value]) -> list[Instruction]:
    return [
        Instruction("load" if _is_buffer(operand) else "scalar", operand.dtype, (), number)
        for number, operand in enumerate(operands)
    ]


def _run(body: Sequence[Instruction], arguments: Sequence[Value], length: Scalar) -> Buffer:
    """Return the value of a loop's last instruction at each position."""
    out = device.empty(length, body[-1].dtype)
    store = Instruction("store", body[-1].dtype, (len(body) - 1,), len(arguments))
    passed = [x if _is_buffer(x) else x[()] for x in arguments]
    device.launch(render_loop(Loop((*body, store), False)), out.size, *passed, out, out.size, None)
    return out


CUPY = Cupy()
