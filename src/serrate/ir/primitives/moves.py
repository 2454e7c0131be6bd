"""Primitives that move items without changing them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from serrate.ir import build
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node, intern
from serrate.ir.primitive import Args, Argument, Params, Primitive, Rank


class _Move(Primitive):
    """A primitive whose arguments, indexes aside, all have the dtype of its result."""

    def dtype(self, args: Args, params: Params) -> DType:
        return args[0].dtype

    def faults(self, node: Node) -> Iterator[str]:
        indexes = {k for k, argument in enumerate(self.arguments) if argument.dtype is not None}
        if any(arg.dtype != node.dtype for k, arg in enumerate(node.args) if k not in indexes):
            yield f"the items of a {self.name} must have one dtype"

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.args[0]]


class Take(_Move):
    """``values[index]``, or the fill where the index is out of range."""

    name = "take"
    arguments = (Argument("values"), Argument("index", dtype=INDEX), Argument("fill", Rank.SCALAR))

    def length(self, args: Args) -> Node | None:
        return args[1].length

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        values, index, fill = args
        # Taking from a constant with an equal fill gives that constant, so all-true masks vanish.
        # Zeros are left alone: their take may be the only use of a check on the index.
        if values.op == "full" and values.args[0] is fill and fill is not build.zero(dtype):
            return build.spread(fill, length)
        if (
            index.op == "full"
            and index.args[0] is build.integer(0)
            and values.length is build.integer(1)
        ):
            return build.spread(build.node("item", (values, build.integer(0)), (), dtype), length)
        if not build.in_range(index, values.length):
            return None
        if index.op == "arange":
            return values
        if values.op == "arange":
            return index
        if values.op == "full":
            return build.spread(values.args[0], length)
        return intern("take", (values, index, build.zero(dtype)), (), dtype, length)


class Slice(_Move):
    """``values[start + i]``, or zero where that is out of range."""

    name = "slice"
    arguments = (Argument("values"), Argument("start", Rank.SCALAR, INDEX))
    takes_length = True

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        values, start = args
        if start is not build.integer(0):
            return None
        if (size := build.one_size(values)) is not None and values.args[0].length is length:
            return build.apply("multiply", build.node("arange", length=length), size)
        return values if values.length is length else None


class Concat(_Move):
    """Some buffers, end to end."""

    name = "concat"
    arguments = (Argument("buffers", repeats=True),)

    def length(self, args: Args) -> Node:
        lengths = [buffer.operands[-1] for buffer in args]
        return functools.reduce(functools.partial(build.apply, "add"), lengths)

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        return args[0] if len(args) == 1 and args[0].length is length else None

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return xp.concat(args)


class Scatter(_Move):
    """The base, with values put at distinct indexes."""

    name = "scatter"
    arguments = (Argument("base"), Argument("index", dtype=INDEX), Argument("values"))

    def length(self, args: Args) -> Node | None:
        return args[0].length

    def faults(self, node: Node) -> Iterator[str]:
        yield from super().faults(node)
        if node.args[1].length is not node.args[2].length:
            yield "the index and its values must have one length"


class Item(_Move):
    """One item, or zero if the position is out of range."""

    name = "item"
    arguments = (Argument("values"), Argument("position", Rank.SCALAR, INDEX))
    rank = Rank.SCALAR

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        values, position = args
        if (
            values.op == "constant"
            and values.length is build.integer(1)
            and position is build.integer(0)
        ):
            return build.constant(values.params[0].value[0])
        if values.op == "cumulative_sum" and dtype == INDEX:
            (counts,) = values.args
            if counts.op == "full" and counts.length is position:
                each = build.apply("cast", counts.args[0])
                return build.apply("multiply", position, each)
            if (
                counts.params == ("sum",)
                and counts.length is position
                and counts.args[0].dtype == INDEX
            ):
                # Regrouping counts keeps their total, so nested lists agree on one length.
                inner = counts.args[0]
                return build.node("item", (build.offsets_of(inner), inner.operands[-1]))
        return None

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.args[0]] * 2  # The last of some offsets is twice the middle one.
