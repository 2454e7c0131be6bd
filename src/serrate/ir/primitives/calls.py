"""Calling an opaque function. A node has one value, so ``pick`` nodes select the results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.primitive import Argument, Params, Primitive, Rank


class Call(Primitive):
    """All the results of an `Opaque` function. Only a pick can use them."""

    name = "call"
    arguments = (Argument("buffers", repeats=True),)
    parameters = ("opaque",)
    rank = Rank.SCALAR
    item_cost = 20

    def cost(self, node: Node) -> tuple[float, Node]:
        # A layout's innermost buffer comes last.
        return self.item_cost, node.args[-1]

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return xp.call(params[0], *args)


class Pick(Primitive):
    """One result of a call or a fold."""

    name = "pick"
    arguments = (Argument("results", Rank.SCALAR),)
    parameters = ("position",)

    def faults(self, node: Node) -> Iterator[str]:
        if node.args[0].op not in ("call", "fold"):
            yield "results must be a call or a fold"

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return args[0][params[0]]


class PickLength(Pick):
    """The length of one such result."""

    name = "pick_length"
    rank = Rank.SCALAR

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return INDEX.type(xp.length(args[0][params[0]]))
