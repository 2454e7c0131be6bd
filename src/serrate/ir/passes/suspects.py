"""Finding, at little cost, the rows that might fail a check.

A row that a cut rejects must still raise its errors. But to check the flavour of each selected jet,
one must select the jets, which can be most of an analysis. If *no* jet of a row has a bad flavour,
then no selected one has. So it is enough to test all the jets, and keep the rows with a bad one.
"""

from __future__ import annotations

from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node
from serrate.ir.passes.guards import Guards


def suspect_rows(condition: Node, guards: Guards, rows: Node) -> Node | None:
    """Return a mask that is true for every row that fails a condition, and perhaps for others.

    It is None unless the condition tests, one at a time, items that were selected from a row's own.
    """
    holds: Node | None = condition
    sources: list[Node] = []
    while holds is not None and holds.domain is not None and holds.length in guards.filters:
        holds, sources = _before_filter(holds, guards.filters[holds.length])
    if holds is None or not sources or not guards.own_row.issuperset(sources):
        return None
    fails = build.apply("logical_not", holds, dtype=BOOL)
    while fails.length is not rows:
        length = fails.operands[-1]
        if length.op != "item" or not guards.are_own_lists(length.args[0], length):
            return None
        fails = build.typed("reduce", fails, length.args[0], params=("max",))
    return fails


def _before_filter(value: Node, index: Node) -> tuple[Node | None, list[Node]]:
    """Return the buffer of which a value is a take by an index, and the buffers that it reads."""

    def is_taken(node: Node) -> bool:
        is_take = node.op == "take" and node.args[1] is index
        return is_take and build.in_range(index, node.args[0].length)

    length = index.args[0].length
    before: dict[Node, Node] = {}
    sources, pending = [], [value]
    while pending:
        node = pending[-1]
        args = node.args[:1] if node.op == "check" else node.args
        if node in before:
            pending.pop()
        elif is_taken(node):
            before[node] = node.args[0]
            sources.append(node.args[0])
        elif node.domain is None:
            before[node] = node
        elif node.length is not value.length or not _is_itemwise(node):
            return None, []
        elif unknown := [arg for arg in args if arg not in before]:
            pending += unknown
        elif node.op == "check":
            before[node] = before[args[0]]
        else:
            operands = tuple(before[arg] for arg in args)
            before[node] = build.node(node.op, operands, node.params, node.dtype, length)
    return before[value], sources


def _is_itemwise(node: Node) -> bool:
    is_lookup = node.op in ("take", "searchsorted") and node.args[0].domain is None
    return is_lookup or node.op in ("map", "full", "check")
