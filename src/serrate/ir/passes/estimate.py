"""A guess at every length in a program, made without data. It steers passes and nothing else."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable

from serrate.ir.functions import BOOL
from serrate.ir.node import Node

_ROWS = 10_000.0
_COUNT = 6.0
_PASSING = 0.7
_REMAINING = 3.0
_SMALLEST, _LARGEST = 1e-6, 1e30

_EXPENSIVE = frozenset(
    "sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh arccosh arctanh "  # noqa: SIM905
    "exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 power float_power cbrt hypot".split()
)
# What an item costs, where a vectorised map's costs one. Most other primitives cost as a take does.
_COSTS = {"map": 1, "input": 0, "constant": 0, "full": 0, "arange": 0, "check": 0, "argsort": 30}
_TAKE_COST, _EXPENSIVE_COST = 4, 20

_ARITHMETIC: dict[str, Callable[..., float]] = {
    "add": operator.add,
    # Combinations count the items after this one, and most items are in the longer lists.
    "subtract": lambda a, b: max(a - b, _REMAINING),
    "multiply": operator.mul,
    "floor_divide": operator.truediv,
    "minimum": min,
    "maximum": max,
    "cast": float,
    "where": lambda share, a, b: share * a + (1 - share) * b,
}


def is_expensive(node: Node) -> bool:
    """Return whether a node is a map of a transcendental function."""
    return node.op == "map" and node.params[0] in _EXPENSIVE


class Estimates:
    """Runs a program on one number a node: a scalar's typical value, or a buffer's typical item."""

    def __init__(self) -> None:
        self._typical: dict[Node, float] = {}

    def length(self, buffer: Node) -> float:
        """Return how long a buffer is likely to be. Only ratios mean anything."""
        stack = [buffer.operands[-1]]
        while stack:
            node = stack.pop()
            if node not in self._typical:
                unknown = [x for x in node.operands if x not in self._typical]
                if unknown:
                    stack += [node, *unknown]
                else:
                    largest = 1.0 if node.dtype == BOOL else _LARGEST
                    self._typical[node] = min(max(self._guess(node), _SMALLEST), largest)
        return self._typical[buffer.operands[-1]]

    def cost(self, nodes: Iterable[Node]) -> float:
        """Return how long some nodes are likely to take. Only ratios mean anything."""
        total = 0.0
        for node in nodes:
            walked = node.args[0] if node.op in ("reduce", "bincount", "accumulate") else node
            if walked.length is not None:
                each = _EXPENSIVE_COST if is_expensive(node) else _COSTS.get(node.op, _TAKE_COST)
                total += each * self.length(walked)
        return total

    def _guess(self, node: Node) -> float:
        if node.dtype.kind not in "biu":
            return _COUNT
        known = [self._typical[operand] for operand in node.operands]
        match node.op:
            case "constant" if node.length is None:
                return float(node.params[0].value)
            case "map" if node.params[0] in _ARITHMETIC:
                return _ARITHMETIC[node.params[0]](*known[: len(node.args)])
            case "full" | "take" | "slice" | "check" | "concat" | "scatter":
                return known[0]
            case "arange":
                return known[0] / 2
            case "cumulative_sum":
                return known[0] * known[-1] / 2
            case "item":
                return known[0] * 2  # The last of some offsets is twice the middle one.
            case "reduce" if node.params[0] == "sum":
                return known[0] * self._typical[node.args[0].operands[-1]] / known[-1]
        if node.dtype == BOOL:
            return _PASSING
        return _ROWS if node.length is None else _COUNT
