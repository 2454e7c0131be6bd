"""The primitives on a GPU, for eager arrays. Each call runs as a program of one node."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import RunOptions
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cuda import device
from serrate.backends.cuda.device import to_host
from serrate.backends.cuda.executable import DeviceCode
from serrate.backends.cuda.launches import TARGET
from serrate.backends.cuda.resident import making_room
from serrate.backends.cuda.rewrites import PAGE
from serrate.backends.interpreter import evaluate_node
from serrate.backends.nplike import Buffer, NumpyLike, Scalar, Value
from serrate.compiler.inlining import NATIVE_DTYPES
from serrate.compiler.sections import Result, Section
from serrate.ir import build
from serrate.ir.failure import Failure, TooLargeError
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node, intern
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES, Params
from serrate.ir.program import Program

_HELD = NATIVE_DTYPES | {np.dtype(code) for code in "eFD"}


class _Operand(NamedTuple):
    """What a program knows of an argument.

    Attributes:
        like: For a buffer, the position of the first argument that has the same length.
    """

    dtype: DType
    like: int | None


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

    def constant(self, table: NDArray[Any]) -> Buffer:
        table = NUMPY.constant(table)
        return (
            making_room(lambda: device.library().asarray(table), table.nbytes)
            if table.dtype in _HELD
            else table
        )

    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        if not any(map(_is_buffer, operands)):
            return NUMPY.apply(function, operands, dtype)
        return self._run("map", operands, (function,), dtype)

    def primitive(self, name: str, *args: Value, params: Params = (), length: Any = None) -> Value:
        # A few sizes get programs of their own, in which the compiler can make use of them.
        if name == "bincount" and length <= TARGET.private_bins:
            return self._run(name, args, params, fixed=int(length))
        if name == "reduce" and len(args[0]) > PAGE * len(args[1]):
            return self._run(name, args, params, fixed=len(args[1]) - 1)
        return self._run(name, args, params, length=length)

    def slice(self, values: Buffer, start: Scalar, length: Scalar) -> Buffer:
        start, length = int(start), int(length)
        if 0 <= start <= len(values) - length:
            return values[start : start + length]
        return super().slice(values, start, length)

    def item(self, values: Buffer, position: Scalar) -> Scalar:
        return to_host(self.slice(values, position, 1))[0]

    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        if not _is_buffer(condition) or self.sum(condition) < len(condition):
            NUMPY.check(value, to_host(condition), failure, *map(to_host, details))
        return value

    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        return [self.constant(result) for result in opaque(*map(to_host, buffers))]

    def _run(
        self,
        name: str,
        args: Sequence[Value],
        params: Params,
        dtype: DType | None = None,
        length: Scalar | None = None,
        fixed: int | None = None,
    ) -> Buffer:
        """Run one primitive. A ``fixed`` length of its result becomes part of the program."""
        args = [x if _is_buffer(x) else np.asarray(x)[()] for x in args]
        sizes = [len(x) if _is_buffer(x) else None for x in args]
        operands = tuple(
            _Operand(x.dtype, None if size is None else sizes.index(size))
            for x, size in zip(args, sizes, strict=True)
        )
        node, code = _program(name, operands, params, dtype, fixed)
        length = fixed if length is None else length
        if code is None:
            return self.constant(evaluate_node(NUMPY, node, [*map(to_host, args)], length))
        bindings: dict[Any, Any] = {**dict(enumerate(args)), "length": INDEX.type(length or 0)}
        bindings |= {("length", k): INDEX.type(size or 0) for k, size in enumerate(sizes)}
        longest = max(filter(None, [*sizes, length]), default=0)
        try:
            return code.start(RunOptions(memory_limit=2**62)).run_on_current_stream(
                bindings, int(longest)
            )[0]
        except TooLargeError as error:
            raise MemoryError(
                f"the GPU has no room for the {error.needed:,} bytes that this step needs\n"
                "Select fewer items before it, or make the array lazy with its repartition()."
            ) from None


@functools.lru_cache(maxsize=1024)
def _program(
    name: str,
    operands: tuple[_Operand, ...],
    params: Params,
    dtype: DType | None,
    fixed: int | None,
) -> tuple[Node, DeviceCode | None]:
    """Return a primitive's node, and its code unless NumPy must compute it."""

    def given(key: object, dtype: DType = INDEX, length: Node | None = None) -> Node:
        return intern("input", (), ("eager", key), dtype, length)

    args = tuple(
        given(k, each.dtype, None if each.like is None else given(("length", each.like)))
        for k, each in enumerate(operands)
    )
    primitive = PRIMITIVES[name]
    if fixed is not None:
        length = build.integer(fixed)
    elif primitive.takes_length:
        length = given("length")
    else:
        length = primitive.length(args) or next(arg.length for arg in args if arg.length)
    dtype = primitive.dtype(args, params) if dtype is None else dtype
    assert dtype is not None
    node = intern(name, args, params, dtype, length)
    if DeviceCode.needs_host(node):
        return node, None
    return node, DeviceCode(Section(Program([node]), False, (Result(0),), frozenset([node])))


def _is_buffer(value: object) -> bool:
    return getattr(value, "ndim", 0) > 0


CUPY = Cupy()
