"""Moving maps behind takes that keep few items: ``take(f(x), i)`` becomes ``f(take(x, i))``.

An analysis may compute the momentum of every triplet of jets, and then keep only the best triplet
of each row. After this rewrite, only the kept ones are computed. It is the reverse of
`serrate.ir.passes.hoist`.
"""

from __future__ import annotations

from collections import defaultdict

from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node
from serrate.ir.passes.estimate import Estimates
from serrate.ir.program import Program, rewrite

# A gather costs several times what a vectorised map does, and sinking may add gathers.
_SPARSE = 0.25
_MAX_INDEXES = 4


def sink_sparse(program: Program) -> Program:
    """Compute only the items that are taken, for each map of which few items are ever used."""
    sparse = _sparse_maps(program)
    if not sparse:
        return program
    originals = iter(program.nodes)
    sinker = _Sinker()

    def rule(node: Node) -> Node | None:
        if next(originals) in sparse and node.op == "map":
            sinker.maps.add(node)
        return sinker.sunk(node) if node.op == "take" and node.args[0] in sinker.maps else None

    return rewrite(program, rule)


def _sparse_maps(program: Program) -> set[Node]:
    """Return the maps whose items are used only at a few short indexes."""
    estimates = Estimates()
    whole, sparse = set(program.outputs), set()
    wanted: defaultdict[Node, dict[Node, None]] = defaultdict(dict)
    for node in reversed(program.nodes):
        indexes = wanted.pop(node, {})
        if node.op == "take":
            wanted[node.args[0]][node.args[1]] = None
            whole.update(node.args[1:])
        elif (
            node.op == "map"
            and node.length is not None
            and node not in whole
            and len(indexes) <= _MAX_INDEXES
            and sum(map(estimates.length, indexes)) < _SPARSE * estimates.length(node)
        ):
            sparse.add(node)
            for arg in node.args:
                wanted[arg].update(indexes)
        else:
            whole.update(node.args)
    return sparse


class _Sinker:
    """Rewrites a take from one of ``maps`` as that map, applied to takes from its operands."""

    def __init__(self) -> None:
        self.maps: set[Node] = set()
        # For a buffer and an index: the items taken, and what an index out of range gives.
        self._taken: dict[tuple[Node, Node], tuple[Node, Node]] = {}

    def sunk(self, take: Node) -> Node:
        values, index, fill = take.args
        stack = [values]
        while stack:
            node = stack.pop()
            if (node, index) not in self._taken:
                args = node.args if node in self.maps else ()
                unknown = [arg for arg in args if (arg, index) not in self._taken]
                if unknown:
                    stack += [node, *unknown]
                else:
                    self._taken[node, index] = self._take(node, index)
        result, own_fill = self._taken[values, index]
        if own_fill is fill or build.in_range(index, values.length):
            return result
        above = build.apply("greater_equal", index, build.integer(0), dtype=BOOL)
        below = build.apply("less", index, values.operands[-1], dtype=BOOL)
        inside = build.apply("logical_and", above, below, dtype=BOOL)
        return build.apply("where", inside, result, fill, dtype=take.dtype)

    def _take(self, node: Node, index: Node) -> tuple[Node, Node]:
        if node.length is None:
            return node, node
        if node not in self.maps:
            fill = build.zero(node.dtype)
            return build.take(node, index, fill), fill
        items, fills = zip(*(self._taken[arg, index] for arg in node.args), strict=True)
        (function,) = node.params
        return (
            build.apply(function, *items, dtype=node.dtype),
            build.apply(function, *fills, dtype=node.dtype),
        )
