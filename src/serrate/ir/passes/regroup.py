"""Reading the offsets of merged lists off those of their parts.

Triplets are made as lists of pairs, each with a list of third items, and then merged by summing
the counts. The running sum of those sums is already known: it is the inner offsets, at the outer
ones. So ``cumulative_sum(reduce(counts, outer))`` becomes ``take(cumulative_sum(counts), outer)``.
"""

from __future__ import annotations

from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite


def reuse_offsets(program: Program) -> Program:
    """Replace each running sum of sums by a take, where the inner running sum is needed anyway."""
    summed = {node.args[0] for node in program.select("cumulative_sum")}
    depths = {node: _depth(node, summed) for node in program.select("cumulative_sum")}
    if not any(depths.values()):
        return program
    originals = iter(program.nodes)

    def rule(node: Node) -> Node | None:
        depth = depths.get(next(originals), 0)
        outers: list[Node] = []
        if not depth or node.op != "cumulative_sum":
            return None
        (counts,) = node.args
        while len(outers) < depth and _is_sum(counts):
            counts, outer = counts.args
            outers.append(outer)
        if not outers or outers[0].length is not node.length:
            return None
        index = outers[0]
        for outer in outers[1:]:
            index = build.take(outer, index)
        return build.take(build.offsets_of(counts), index)

    return rewrite(program, rule)


def _depth(offsets: Node, summed: set[Node]) -> int:
    """Return how many sums lie between some offsets and counts that have their own, or else 0."""
    counts, depth = offsets.args[0], 0
    while _is_sum(counts):
        counts, depth = counts.args[0], depth + 1
        if counts in summed:
            return depth
    return 0


def _is_sum(node: Node) -> bool:
    return node.op == "reduce" and node.params == ("sum",) and node.args[0].dtype == INDEX
