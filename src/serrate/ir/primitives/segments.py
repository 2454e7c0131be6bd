"""Primitives in which an item of the result depends on many items of the arguments.

A *segment* is one list. Segments are given by offsets, which run from 0 to the number of items. For
the lists ``[[5, 1], [], [7]]``, whose values are ``[5, 1, 7]``::

    cumulative_sum([2, 0, 1])       [0, 2, 2, 3], the offsets
    expand(offsets)                 [0, 0, 2]
    reduce(values, offsets, "sum")  [6, 0, 7]
    argsort(values, offsets)        [1, 0, 2]
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from serrate.ir import build
from serrate.ir.functions import BOOL, INDEX, REDUCERS, DType, reduced_dtype, sum_dtype
from serrate.ir.node import Node
from serrate.ir.primitive import Args, Argument, Params, Primitive

_VALUES, _OFFSETS = Argument("values"), Argument("offsets", dtype=INDEX)


class _Positions(Primitive):
    def dtype(self, args: Args, params: Params) -> DType:
        return INDEX


class CumulativeSum(Primitive):
    """Zero, and then the running sums: one item more than the values."""

    name = "cumulative_sum"
    arguments = (_VALUES,)

    def dtype(self, args: Args, params: Params) -> DType:
        return sum_dtype(args[0].dtype)

    def length(self, args: Args) -> Node:
        return build.apply("add", args[0].operands[-1], build.integer(1))

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.args[0]] * known[node.operands[-1]] / 2


class Expand(_Positions):
    """For each item, the segment that holds it."""

    name = "expand"
    arguments = (_OFFSETS,)
    takes_length = True

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        size = build.one_size(args[0])
        return (
            None
            if size is None
            else build.apply("floor_divide", build.node("arange", length=length), size)
        )


class Nonzero(_Positions):
    """The positions of a mask's true items. The length counts them."""

    name = "nonzero"
    arguments = (Argument("mask", dtype=BOOL),)
    takes_length = True

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        (mask,) = args
        if mask.op == "full" and build.scalar_value(mask.args[0]):
            return build.node("arange", length=length)
        return None


class Reduce(Primitive):
    """One value for each segment."""

    name = "reduce"
    arguments = (_VALUES, _OFFSETS)
    parameters = ("reducer",)

    def dtype(self, args: Args, params: Params) -> DType:
        return reduced_dtype(params[0], args[0].dtype)

    def length(self, args: Args) -> Node:
        return build.apply("subtract", args[1].operands[-1], build.integer(1))

    def faults(self, node: Node) -> Iterator[str]:
        if node.params[0] not in REDUCERS:
            yield f"{node.params[0]} is not a reducer"

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        values, offsets = args
        is_ones = values.op == "full" and build.scalar_value(values.args[0]) == 1
        counts_items = params == ("sum",) and is_ones
        if counts_items and offsets.op == "cumulative_sum" and offsets.args[0].dtype == dtype:
            return offsets.args[0]
        return None

    def cost(self, node: Node) -> tuple[float, Node]:
        return self.item_cost, node.args[0]

    def typical(self, node: Node, known: Mapping[Node, float]) -> float | None:
        if node.params != ("sum",):
            return None
        values = node.args[0]
        return known[values] * known[values.operands[-1]] / known[node.operands[-1]]

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return xp.reduce(params[0], *args)


class Argsort(_Positions):
    """The positions that sort each segment."""

    name = "argsort"
    arguments = (_VALUES, _OFFSETS)
    parameters = ("descending",)
    item_cost = 30

    def length(self, args: Args) -> Node | None:
        return args[0].length


class Searchsorted(_Positions):
    """Where each value would go in a sorted table."""

    name = "searchsorted"
    arguments = (Argument("table"), _VALUES)
    parameters = ("side",)

    def length(self, args: Args) -> Node | None:
        return args[1].length

    def faults(self, node: Node) -> Iterator[str]:
        if node.args[0].dtype != node.args[1].dtype:
            yield "the table and the values must have one dtype"


class Bincount(Primitive):
    """Weights summed by bin, in order. The length is the number of bins."""

    name = "bincount"
    arguments = (Argument("index", dtype=INDEX), Argument("weights"))
    takes_length = True

    def dtype(self, args: Args, params: Params) -> DType:
        return sum_dtype(args[1].dtype)

    def faults(self, node: Node) -> Iterator[str]:
        if node.args[0].length is not node.args[1].length:
            yield "the index and its values must have one length"

    def cost(self, node: Node) -> tuple[float, Node]:
        return self.item_cost, node.args[0]
