"""Estimating how often each value would be computed if none were stored.

On a GPU, computing a value again is often cheaper than storing and loading it. The scheduler uses
these estimates to choose. `serrate.compiler.uses.Use` says what a route is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

from serrate.compiler.uses import How, Use, unchecked
from serrate.ir.node import Node
from serrate.ir.passes.estimate import Estimates

_MOST_ROUTES = 8
"""The most routes to count for one value, which bounds the time that the estimate takes."""


def repeats(
    uses: dict[Node, list[Use]], inlined: set[Node], outputs: Iterable[Node], estimates: Estimates
) -> dict[Node, float]:
    """Return, for each ``inlined`` buffer, the times that each of its items is likely to be needed.

    A jet's momentum that is taken into pairs and triplets is needed many times. The mass of a
    triplet that is only reduced is needed once. ``uses`` has each node after its operands.
    """

    def items(node: Node) -> float:
        return 1 if node.length is None else estimates.length(node)

    # For each node, the number of items that are asked for by way of each route.
    routes: defaultdict[Node, dict[Hashable, float]] = defaultdict(dict)
    for output in map(unchecked, outputs):
        routes[output][None] = items(output)
    found = {}
    for node in reversed(uses):
        own = routes.pop(node, {})
        if node in inlined:
            found[node] = sum(own.values()) / items(node)
        for operand, how, route in uses[node]:
            operand = unchecked(operand)
            if operand not in inlined or len(routes[operand]) >= _MOST_ROUTES:
                continue
            if how is How.OWN and node in inlined:
                routes[operand] |= own
            elif how is How.ELSEWHERE:
                routes[operand][route] = items(operand if node.op == "reduce" else node)
            else:
                routes[operand][None] = items(operand)
    return found
