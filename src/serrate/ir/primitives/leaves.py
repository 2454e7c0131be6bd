"""Values that are not computed from other buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node
from serrate.ir.primitive import Args, Argument, Params, Primitive, Rank

LEAVES = frozenset({"input", "parameter", "constant"})
"""The primitives whose values a program is given, and does not compute."""


class Input(Primitive):
    """A value supplied for each tile: a source's buffer, its row count, or an `Exchange`."""

    name = "input"
    arguments = (Argument("upstream", Rank.EITHER, repeats=True),)
    parameters = ("domain", "key")
    rank = Rank.EITHER
    item_cost = 0


class Parameter(Primitive):
    """A value that is bound at run time, and is the same for a whole tile."""

    name = "parameter"
    parameters = ("key",)
    rank = Rank.EITHER


class Literal(Primitive):
    """A scalar or a table that is part of the program."""

    name = "constant"
    parameters = ("constant",)
    rank = Rank.EITHER
    item_cost = 0

    def typical(self, node: Node, known: Mapping[Node, float]) -> float | None:
        return float(node.params[0].value) if node.length is None else None

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return params[0].value if length is None else xp.constant(params[0].value)


class Arange(Primitive):
    """0, 1, ... up to the length."""

    name = "arange"
    takes_length = True
    item_cost = 0

    def dtype(self, args: Args, params: Params) -> DType:
        return INDEX

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.operands[-1]] / 2


class Full(Primitive):
    """A scalar, repeated."""

    name = "full"
    arguments = (Argument("value", Rank.SCALAR),)
    takes_length = True
    item_cost = 0

    def dtype(self, args: Args, params: Params) -> DType:
        return args[0].dtype

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.args[0]]

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return xp.full(length, args[0])
