"""Composing takes: ``take(take(x, i), j)`` becomes ``take(x, take(i, j, -1))``.

After two selections in a row, every column of a record would be gathered twice. With this rewrite
the columns share one composed index, and each is gathered once.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.passes.estimate import Estimates
from serrate.ir.program import Program, rewrite


def compose_takes(program: Program) -> Program:
    """Skip each take that only feeds other takes, if their new indexes cost less than it does."""
    outers: defaultdict[Node, list[Node]] = defaultdict(list)
    needed = set(program.outputs)
    for node in program.nodes:
        if _composes(node):
            outers[node.args[0]].append(node)
        else:
            needed.update(node.args[:1])
        needed.update(node.args[1:])
    inners = [inner for inner in outers if inner not in needed]
    sharers = Counter(_indexes(outer) for inner in inners for outer in outers[inner])
    estimates = Estimates()
    chosen: set[Node] = set()
    for inner in inners:
        cost = sum(estimates.length(outer) / sharers[_indexes(outer)] for outer in outers[inner])
        if cost < estimates.length(inner):
            chosen.update(outers[inner])
    if not chosen:
        return program
    originals = iter(program.nodes)
    return rewrite(program, lambda node: _composed(node) if next(originals) in chosen else None)


def _indexes(outer: Node) -> tuple[Node, Node]:
    return outer.args[0].args[1], outer.args[1]


def _composes(node: Node) -> bool:
    """Return whether a node is a take of a take, and the two can become one.

    A take has only one fill, so the two fills must be equal, or the outer one must never be used.
    """
    if node.op != "take" or node.args[0].op != "take":
        return False
    inner, index, fill = node.args
    return fill is inner.args[2] or build.in_range(index, inner.length)


def _composed(node: Node) -> Node | None:
    if not _composes(node):
        return None
    (values, first, fill), second = node.args[0].args, node.args[1]
    index = build.take(first, second, build.integer(-1))
    return build.take(values, index, fill)
