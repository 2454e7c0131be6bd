"""The TypeTracer: the nplike of lazy arrays, which has no data and answers each call with a node.

Running an algorithm on it records a program, and works out every dtype on the way:

>>> TYPETRACER.multiply(TYPETRACER.arange(5), 0.5)
<Node map float64[]>
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.nplike import (
    Buffer,
    Combine,
    NumpyLike,
    Scalar,
    Value,
)
from serrate.ir import build
from serrate.ir.chain import Chain, npartitions_of
from serrate.ir.exchange import Exchange
from serrate.ir.failure import Failure
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import Params
from serrate.ir.program import Program

_RESULTS: DType = np.dtype(object)
"""The dtype of a call or a fold, whose several results only a pick can use."""

_KEEPING_FLOATS = frozenset({"add", "subtract", "multiply", "divide", "minimum", "maximum"})
_BOOLEANS = (build.constant(False), build.constant(True))

ON_CHECK: ContextVar[Callable[[TypeTracer, Node], None] | None] = ContextVar(
    "serrate_on_check", default=None
)
"""What to tell of each check that is recorded, and so might fail later."""


class TypeTracer(NumpyLike):
    """Buffers and scalars are nodes."""

    name = "typetracer"

    def length(self, buffer: Buffer) -> Scalar:
        return buffer.length

    def same(self, first: Value, second: Value) -> bool:
        return first is second or as_node(first) is as_node(second)

    def known(self, count: Scalar) -> int | None:
        value = build.scalar_value(as_node(count))
        return None if value is None else int(value)

    def constant(self, table: NDArray[Any]) -> Buffer:
        return build.constant(table)

    def primitive(self, name: str, *args: Value, params: Params = (), length: Any = None) -> Value:
        given = None if length is None else as_node(length)
        return build.typed(name, *map(as_node, args), params=params, length=given)

    def full(self, length: Scalar, value: Scalar) -> Buffer:
        return build.spread(as_node(value), as_node(length))

    def map(self, function: str, *operands: Value) -> Value:
        # Most maps are of a float buffer, with another like it or with a Python float.
        if len(operands) == 2 and function in _KEEPING_FLOATS:
            first, second = operands
            if type(first) is Node and (dtype := first.dtype).kind == "f":
                if type(second) is float:
                    return self.apply(function, (first, self._literal(second, dtype)), dtype)
                if type(second) is Node and second.dtype is dtype:
                    return self.apply(function, operands, dtype)
        return super().map(function, *operands)

    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        length = None
        for operand in operands:
            if type(operand) is not Node:
                return self.apply(function, [*map(as_node, operands)], dtype)
            if length is None:
                length = operand.length
            elif operand.length is not length and operand.length is not None:
                _one_length(function, [*map(as_node, operands)])
        nodes = tuple(operands)
        return build.node("map", nodes, build.map_params(function), dtype, length)

    def _literal(self, number: complex, dtype: DType) -> Scalar:
        # The cache's key includes the spelling of a zero, since 0.0 equals -0.0.
        return _literal(
            number, dtype, "" if number and type(number) is not complex else repr(number)
        )

    def take(self, values: Buffer, index: Buffer, fill: Scalar | None = None) -> Buffer:
        filler = None if fill is None else as_node(self.astype(fill, values.dtype))
        return build.take(values, index, filler)

    def scatter(self, base: Buffer, index: Buffer, values: Buffer) -> Buffer:
        _one_length("scatter", [index, values])
        return super().scatter(base, index, values)

    def bincount(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        _one_length("bincount", [index, weights])
        return super().bincount(index, weights, length)

    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        args = tuple(as_node(x) for x in (value, condition, *details))
        if build.scalar_value(args[1]) is np.False_:
            known = [build.scalar_value(detail) for detail in args[2:]]
            if all(detail is not None for detail in known):
                raise failure.error(known)
        checked = build.node("check", args, (failure,), args[0].dtype, args[0].length)
        if checked is not args[0] and (listener := ON_CHECK.get()) is not None:
            listener(self, checked)
        return checked

    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        results = build.node("call", buffers, (opaque,), _RESULTS)
        return picks(
            results, opaque.dtypes, buffers[0].length if opaque.extent == "items" else None
        )

    def accumulate(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        if index.domain is None and weights.domain is None:
            return self.bincount(index, weights, length)
        _one_length("accumulate", [index, weights])
        return self.primitive("accumulate", index, weights, length=length)

    def fold(self, buffers: Sequence[Buffer], combine: Combine | None = None) -> Sequence[Buffer]:
        if all(buffer.domain is None for buffer in buffers):
            return buffers
        return self._fold(buffers, combine)

    def _fold(self, buffers: Sequence[Buffer], combine: Combine | None) -> Sequence[Buffer]:
        program = None
        if combine is not None:
            program = Program(combine(self, [_joined(k, x.dtype) for k, x in enumerate(buffers)]))
        results = build.node("fold", tuple(buffers), (program,), _RESULTS)
        return picks(results, [buffer.dtype for buffer in buffers], None)

    def drain(self, drain: Opaque, buffers: Sequence[Buffer]) -> Sequence[Buffer]:
        """Give some buffers to a `Drain`, and return its results for all partitions."""
        if all(buffer.domain is None for buffer in buffers):
            return self.call(drain, *buffers)
        return picks(build.node("fold", tuple(buffers), (drain,), _RESULTS), drain.dtypes, None)

    def before(self, count: Scalar) -> Scalar:
        return build.node("before", (count,)) if self.partitioned(count) else 0

    def together(self, first: Scalar, second: Scalar) -> bool:
        return bool(as_node(first).domain == as_node(second).domain)

    def partitioned(self, length: Scalar) -> bool:
        return as_node(length).domain is not None

    def chain(self, values: Sequence[Value]) -> Value:
        nodes = tuple(as_node(value) for value in values)
        is_scalar = nodes[0].length is None
        if all(node.domain is None for node in nodes):
            return functools.reduce(self.add, nodes) if is_scalar else self.concat(nodes)
        length = None if is_scalar else self.chain([node.length for node in nodes])
        params = (Chain([node.domain for node in nodes]), Exchange.CHAINED)
        return build.node("input", nodes, params, nodes[0].dtype, length)

    def paired(self, first: Scalar, second: Scalar) -> bool:
        domains = [as_node(length).domain for length in (first, second)]
        if any(isinstance(domain, Chain) for domain in domains):
            return False
        return npartitions_of(domains[0]) == npartitions_of(domains[1]) > 1

    def partition(self, length: Scalar) -> Scalar:
        return build.node("input", (), (length.domain, Exchange.PARTITION))

    def borrow(self, buffer: Buffer, length: Scalar) -> Buffer:
        own = build.node("input", (buffer,), (length.domain, Exchange.BORROWED_LENGTH))
        return build.node("input", (buffer,), (length.domain, Exchange.BORROWED), buffer.dtype, own)


def as_node(value: Value) -> Node:
    """Return a node as it is, and a Python or NumPy scalar as a constant."""
    if type(value) is Node:
        return value
    if type(value) is int:
        return build.integer(value)
    return _BOOLEANS[bool(value)] if type(value) in (bool, np.bool_) else build.constant(value)


@functools.lru_cache(maxsize=1024, typed=True)
def _literal(number: complex, dtype: DType, spelling: str) -> Node:
    return build.constant(TYPETRACER.astype(number, dtype))


def _one_length(what: str, nodes: Sequence[Node]) -> Node | None:
    """Return the length of the buffers among some nodes, if there are any."""
    length = None
    for node in nodes:
        if length is None:
            length = node.length
        elif node.length is not None and node.length is not length:
            raise AssertionError(f"{what} was given buffers whose lengths were never matched")
    return length


def picks(results: Node, dtypes: Sequence[DType], length: Node | None) -> list[Node]:
    """Return a node for each result of a call or a fold.

    All have the given ``length``; if that is None, each has a length of its own.
    """

    def pick(position: int, dtype: DType) -> Node:
        own = build.node("pick_length", (results,), (position,)) if length is None else length
        return build.node("pick", (results,), (position,), dtype, own)

    return [pick(position, dtype) for position, dtype in enumerate(dtypes)]


def _joined(position: int, dtype: DType) -> Node:
    """Return an argument of a combine program: parameter ``k``, of length ``("length", k)``."""
    length = build.node("parameter", (), (("length", position),))
    return build.node("parameter", (), (position,), dtype, length)


TYPETRACER = TypeTracer()


class TypeTracerBackend(Backend):
    """Records programs, and runs none."""

    name = "typetracer"
    nplike = TYPETRACER

    def problem(self) -> str:
        return 'it only records programs\nChoose one that runs them, such as "numpy".'

    def start(self, program: Program, options: RunOptions) -> Run:
        raise TypeError(f"the typetracer backend cannot run: {self.problem()}")

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        raise TypeError("a lazy array has no data to move\nCall its compute() first.")
