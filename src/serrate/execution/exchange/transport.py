"""What the algorithms call to have lazy rows exchanged. Importing this module registers it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from serrate.algorithms.rows.arrangements import Arrangement, Grouped, Sorted
from serrate.algorithms.rows.exchange import Side, use_transport
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.exchange.groups import Groups, is_bound_later
from serrate.execution.exchange.source import ExchangedSource
from serrate.execution.exchange.tables import ROWS
from serrate.execution.plan.replay import is_users_call
from serrate.execution.source import Source
from serrate.ir import build
from serrate.ir.chain import npartitions_of
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import substitute, walk
from serrate.layouts.buffers import BufferKey, to_buffers
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout, List, Record
from serrate.layouts.links import has_links
from serrate.layouts.segments import Segments

_MOST_FIRST_ROWS = 100_000
"""Each partition sends this many of its first rows at most. For more, all are sorted."""


class _Transport:
    def can_move(self, sides: Sequence[Side], least: int = 2) -> bool:
        layouts = [layout for side in sides for layout in side]
        return max(map(_partitions, layouts)) >= least and _can_be_planned_apart(layouts)

    def needs_users_function(self, side: Side) -> bool:
        return side.rows.xp is TYPETRACER and any(map(is_users_call, _nodes_behind(side)))

    def can_return(self, layout: Layout) -> bool:
        return isinstance(as_node(layout.length).domain, Source) and _can_be_planned_apart([layout])

    def exchange(
        self, sides: Sequence[Side], arrangement: Arrangement, like: Layout | None = None
    ) -> Record:
        count = max(_partitions(side.keys) for side in sides) if like is None else _partitions(like)
        source, rows = ExchangedSource(sides, arrangement, count), sides[-1].rows
        if not isinstance(arrangement, Sorted):
            rows = List(Segments.whole(TYPETRACER, rows.length), rows)
        records = source.trace(like=Record(TYPETRACER, {ROWS: rows}, rows.length))
        assert isinstance(records, Record)
        if not isinstance(arrangement, Grouped):
            return records
        lists = records.field(ROWS)
        assert isinstance(lists, List)
        return records.with_field(ROWS, List(Groups(lists, source, sides[0].rows), lists.content))

    def first_rows(self, layout: Layout, count: int) -> Layout:
        length = as_node(layout.length) if layout.xp is TYPETRACER else None
        source = length.domain if length and length.op == "input" else None
        if not isinstance(source, ExchangedSource) or count > _MOST_FIRST_ROWS:
            return layout
        if source.arrangement != Sorted(getattr(source.arrangement, "descending", ())):
            return layout
        if has_links(layout):
            return layout  # They hold the numbers of rows in the partitions of the whole sort.
        form, buffers = unpack(layout, with_unseen=True)
        nodes = [as_node(layout.length), *buffers]
        if not all(map(_needs_no_other_row, walk(nodes, lambda x: x.domain is None))):
            return layout
        first = source.limited(count)

        def moved(node: Node, length: Node | None) -> Node:
            if node.domain is None:
                return node
            return build.node("input", (), (first, node.params[1]), node.dtype, length)

        rows, *own = substitute(nodes, lambda x: x.op == "input" or not x.domain, moved).outputs
        return form.layout(TYPETRACER, rows, own, with_unseen=True)


def _needs_no_other_row(node: Node) -> bool:
    if node.domain is None:
        return True
    is_borrowed = node.op == "input" and not isinstance(node.params[1], BufferKey)
    return not (is_borrowed or PRIMITIVES[node.op].is_collective or is_users_call(node))


def _partitions(layout: Layout) -> int:
    is_partitioned = layout.xp is TYPETRACER and TYPETRACER.partitioned(layout.length)
    return npartitions_of(as_node(layout.length).domain) if is_partitioned else 0


def _can_be_planned_apart(layouts: Iterable[Layout]) -> bool:
    """Return whether rows need nothing that is bound to a plan later, as in a fit or `sr.run`."""
    return not any(map(is_bound_later, _nodes_behind(layouts)))


def _nodes_behind(layouts: Iterable[Layout]) -> Sequence[Node]:
    return walk(x for each in layouts for x in (as_node(each.length), *to_buffers(each).values()))


use_transport(_Transport())
