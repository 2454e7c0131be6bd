"""Finding the steps of a request that later requests may need too.

In ``good = jets[jets.pt > 30]; len(good[sr.num(good) > 3])``, the positions of the good jets are
only a step towards the length. But ``good`` still holds them, so they should be kept. The mask
``jets.pt > 30`` is held by nothing else, and so need never be stored.

A node is held from outside if it has more references than the request's own nodes account for.
NumPy tells its temporary arrays in the same way. A wrong answer would cost time, and no more.
"""

from __future__ import annotations

import sys
from collections.abc import Container, Sequence

from serrate.ir.node import Node

_FREE = frozenset({"arange", "full", "fold", "pick", "pick_length"})
"""The primitives that cost less to repeat than to store."""


def still_in_use(order: list[Node], computed: Container[Node]) -> list[int]:
    """Return the positions of the nodes that are worth keeping.

    ``order`` has each node after its operands. The caller must hold them in nothing else.
    """
    # A node that nothing else holds shows how many references the counting itself takes.
    order.append(Node())
    counts = list(map(sys.getrefcount, order))
    order.pop()
    outside = {id(node): count - counts[-1] for node, count in zip(order, counts, strict=False)}
    from_data: set[Node] = set()
    for node in order:
        if node in computed:
            from_data.add(node)
            continue
        if not from_data.isdisjoint(node.operands):
            from_data.add(node)
        for operand in _references(node):
            outside[id(operand)] -= 1
    kept = []
    for position, node in reversed(list(enumerate(order))):
        if outside[id(node)] <= 0 or node in computed or node not in from_data:
            continue
        if node.op in _FREE:
            outside.update(dict.fromkeys(map(id, node.operands), 1))
        else:
            kept.append(position)
    return kept[::-1]


def _references(node: Node) -> Sequence[Node]:
    # A buffer holds each operand twice. A scalar's arguments and operands are one tuple.
    return node.args if node.length is None else node.operands * 2
