"""Functions that make nodes, and simplify each one as it is made.

Simplifying at once means that two ways to compute one length often end in the same node, so the
buffers that have those lengths can be combined without a check at run time.

>>> n, one = node("parameter", params=("n",)), integer(1)
>>> apply("subtract", apply("add", n, one), one) is n
True
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Constant, Node, intern
from serrate.ir.primitive import PRIMITIVES


def node(
    op: str,
    args: tuple[Node, ...] = (),
    params: tuple[Any, ...] = (),
    dtype: DType = INDEX,
    length: Node | None = None,
) -> Node:
    """Return a node, or a simpler one with the same value, dtype and length."""
    simpler = PRIMITIVES[op].fold(args, params, dtype, length)
    return intern(op, args, params, dtype, length) if simpler is None else simpler


def typed(op: str, *args: Node, params: tuple[Any, ...] = (), length: Node | None = None) -> Node:
    """Return a node whose dtype follows from its arguments, as does its length unless given."""
    primitive = PRIMITIVES[op]
    dtype = primitive.dtype(args, params)
    assert dtype is not None
    return node(op, args, params, dtype, length or primitive.length(args))


def constant(value: Any) -> Node:
    """Return a node for a NumPy scalar, or for a copy of a one-dimensional array."""
    held = Constant(value)
    length = integer(len(held.value)) if held.value.ndim else None
    return intern("constant", (), (held,), held.value.dtype, length)


@functools.lru_cache(maxsize=1024)
def integer(value: int) -> Node:
    """Return a constant index or length."""
    return constant(np.int64(value))


@functools.cache
def zero(dtype: DType) -> Node:
    """Return the scalar of a dtype whose bits are all zero."""
    return constant(np.zeros((), dtype))


def apply(function: str, *operands: Node, dtype: DType = INDEX) -> Node:
    """Return a map over operands that already have the function's dtypes and one length."""
    length = next((x.length for x in operands if x.length is not None), None)
    return node("map", operands, map_params(function), dtype, length)


@functools.cache
def map_params(function: str) -> tuple[str]:
    """Return a map's parameters. Nodes share them, to give the garbage collector less to visit."""
    return (function,)


def spread(value: Node, length: Node | None) -> Node:
    """Return a scalar repeated to a length. A buffer is returned as it is."""
    if length is None or value.length is not None:
        return value
    return node("full", (value,), (), value.dtype, length)


def take(values: Node, index: Node, fill: Node | None = None) -> Node:
    """Return the items at an index, with ``fill``, or else zero, where that is out of range."""
    filler = zero(values.dtype) if fill is None else fill
    return node("take", (values, index, filler), (), values.dtype, index.length)


def offsets_of(counts: Node) -> Node:
    """Return zero, and then the running sums of some counts or flags."""
    return typed("cumulative_sum", counts)


def scalar_value(candidate: Node) -> Any:
    """Return the value of a constant scalar, or None for any other node."""
    if candidate.op == "constant" and candidate.length is None:
        return candidate.params[0].value
    return None


def is_map(candidate: Node, function: str) -> bool:
    """Return whether a node is a map of the named function."""
    return candidate.op == "map" and candidate.params[0] == function


def in_range(index: Node, length: Node | None) -> bool:
    """Return whether every item of an index is sure to be at least 0 and below ``length``."""
    match index.op:
        case "arange":
            return index.length is length
        case "nonzero" | "argsort":
            return index.args[0].length is length
        case "expand":
            return length is not None and index.args[0].length is apply("add", length, integer(1))
    return False


def one_size(offsets: Node) -> Node | None:
    """Return the size of the lists with these offsets, if it is one constant for them all."""
    if offsets.op == "cumulative_sum" and offsets.args[0].op == "full":
        (size,) = offsets.args[0].args
        return size if size.op == "constant" and size.dtype == INDEX else None
    return None
