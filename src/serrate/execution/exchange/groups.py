"""Reducing a group-by's groups before their rows move.

In ``sr.sum(groups.price * groups.count, axis=1)``, the product depends on one row at a time. So it
can be worked out before the exchange, and summed for each key in each old partition. Only those
sums then move, and a key that has most of the rows costs no more than any other.
"""

from __future__ import annotations

from serrate.algorithms.reduce.in_pieces import InPieces
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.exchange.arranging import Aggregate
from serrate.execution.exchange.source import ExchangedSource
from serrate.execution.plan.replay import is_users_call
from serrate.ir import build
from serrate.ir.digest import digest_of
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import walk, with_operands
from serrate.layouts.buffers import (
    BufferKey,
    blank,
    from_buffers,
    same_size_paths,
    to_buffers,
    unseen_paths,
)
from serrate.layouts.layout import Layout, List
from serrate.layouts.segments import Segments


class Groups(Segments):
    """The segments of a group-by's lists, which know the rows that those were made from."""

    def __init__(self, lists: List, source: ExchangedSource, rows: Layout) -> None:
        super().__init__(TYPETRACER, lists.counts)
        self._source, self._length = source, as_node(lists.length)
        now, before = (to_buffers(x, with_unseen=True) for x in (lists.content, rows))
        self._earlier = dict(zip(now.values(), before.values(), strict=True))
        self._earlier[as_node(self.total)] = as_node(rows.length)

    def reduced_early(self, items: Layout, pieces: InPieces | None) -> Layout | None:
        buffers = to_buffers(items, with_unseen=pieces is None)
        if (nodes := self._before_moving([as_node(self.total), *buffers.values()])) is None:
            return None
        states = items.type
        if pieces is not None:
            states = pieces.start(blank(NUMPY, items.type, 0), Segments.whole(NUMPY, 0)).type
        output = PartitionedOutput(buffers, [TYPETRACER.full(1, nodes[0]), *nodes[1:]])
        name = digest_of(output.nodes, (pieces, str(items.type)))
        self._source.aggregates.setdefault(name, (Aggregate(pieces, items.type, states), output))

        def fetch(key: BufferKey, dtype: DType, length: Node) -> Node:
            return build.node("input", (), (self._source, key), dtype, length)

        same_size = [(name, *path) for path in same_size_paths(items)]
        unseen = [(name, *path) for path in unseen_paths(buffers)]
        return from_buffers(TYPETRACER, states, self._length, fetch, (name,), same_size, unseen)

    def _before_moving(self, nodes: list[Node]) -> list[Node] | None:
        """Return the same values for the rows as they were, unless they depend on their groups."""
        if any(map(is_bound_later, walk(nodes))):
            return None
        new = dict(self._earlier)
        pending = [x for x in walk(nodes, lambda x: x in new or x.domain is None) if x not in new]
        needed = set(nodes)
        for node in reversed(pending):
            if node in needed and node.domain is not None:
                needed.update(node.operands)
        for node in (x for x in pending if x in needed):
            if node.domain is None:
                new[node] = node
            elif node.op == "input" or PRIMITIVES[node.op].is_collective or is_users_call(node):
                return None
            else:
                new[node] = with_operands(node, new)
        return [new[node] for node in nodes]


def is_bound_later(node: Node) -> bool:
    """Return whether a node gets its value from a fit or `sr.run`, which bind only one plan."""
    return node.op == "parameter" or getattr(node.domain, "is_bound_later", False)
