"""Guessing every length in a program without data, so that passes can compare costs.

The guesses imagine a tile of `ROWS` rows, in which a list has 6 items and a mask keeps 70% of its
items. A bad guess can make a program slower, but never changes a result.
"""

from __future__ import annotations

from collections.abc import Iterable

from serrate.ir.functions import BOOL
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES

ROWS = 10_000.0
"""The rows in the tile that is imagined."""
_COUNT = 6.0
PASSING = 0.7
"""The share of its items that a mask keeps."""
_SMALLEST, _LARGEST = 1e-6, 1e30


class Estimates:
    """Evaluates a program with one number for each node: its typical value, or its typical item."""

    def __init__(self) -> None:
        self._typical: dict[Node, float] = {}

    def assume(self, node: Node, typical: float) -> None:
        """Say what a node's typical value is, where the program does not show it."""
        self._typical[node] = typical

    def length(self, buffer: Node) -> float:
        """Return how long a buffer is likely to be, in a tile of `ROWS` rows."""
        return self.typical(buffer.operands[-1])

    def typical(self, value: Node) -> float:
        """Return a scalar's likely value, or a buffer's likely item."""
        stack = [value]
        while stack:
            node = stack.pop()
            if node not in self._typical:
                unknown = [x for x in node.operands if x not in self._typical]
                if unknown:
                    stack += [node, *unknown]
                else:
                    largest = 1.0 if node.dtype == BOOL else _LARGEST
                    self._typical[node] = min(max(self._guess(node), _SMALLEST), largest)
        return self._typical[value]

    def cost(self, nodes: Iterable[Node]) -> float:
        """Return how long some nodes are likely to take, for a tile of `ROWS` rows."""
        costs = (PRIMITIVES[node.op].cost(node) for node in nodes)
        return sum(each * self.length(items) for each, items in costs if items.length is not None)

    def _guess(self, node: Node) -> float:
        if node.dtype.kind not in "biu":
            return _COUNT
        if (typical := PRIMITIVES[node.op].typical(node, self._typical)) is not None:
            return typical
        if node.dtype == BOOL:
            return PASSING
        return ROWS if node.length is None else _COUNT
