"""Rewrites that suit a GPU, where a launch and a trip to memory cost more than arithmetic."""

from __future__ import annotations

import numpy as np

from serrate.backends.tracer import TYPETRACER as xp  # noqa: N811
from serrate.backends.tracer import as_node
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite

PAGE = 1024
"""A very long list is cut into pages of this many items, which are reduced in parallel."""
_WIDEST_CONCAT = 8
_NOWHERE = np.iinfo(INDEX).max


def for_device(program: Program) -> Program:
    """Return a program with the same outputs, but for the rounding of sums of long lists."""
    running_sums: dict[Node, Node] = {}

    def rule(node: Node) -> Node | None:
        if node.op == "concat" and len(node.args) > _WIDEST_CONCAT:
            return _as_tree(node)
        if node.op == "reduce" and _has_few_long_lists(node):
            return _in_pages(node)
        return _from_running_sums(node, running_sums)

    return rewrite(program, rule)


def _as_tree(concat: Node) -> Node:
    """Split a wide concatenation into a tree of narrow ones, since a loop tries each buffer."""
    buffers, width = list(concat.args), _WIDEST_CONCAT
    while len(buffers) > width:
        buffers = [xp.concat(buffers[k : k + width]) for k in range(0, len(buffers), width)]
    return build.node("concat", tuple(buffers), (), concat.dtype, concat.length)


def _from_running_sums(node: Node, running_sums: dict[Node, Node]) -> Node | None:
    """Read the sums of lists from the running sums of their items, where those exist anyway.

    The offsets of each event's triplets are then two look-ups in those of its pairs, not two
    reductions and another running sum. ``running_sums`` collects them, by what they sum.
    """
    if node.dtype.kind not in "iu":
        return None
    if node.op == "cumulative_sum":
        known = running_sums.setdefault(node.args[0], node)
        return known if known.length is node.length else None
    if node.op == "reduce" and node.params == ("sum",) and node.args[0] in running_sums:
        at_offsets = build.take(running_sums[node.args[0]], node.args[1])
        starts, stops = (xp.slice(at_offsets, first, node.length) for first in (0, 1))
        sums = build.apply("subtract", stops, starts, dtype=node.dtype)
        running_sums[sums] = at_offsets
        return sums
    return None


def _has_few_long_lists(reduce: Node) -> bool:
    """Return whether a reduction has a constant number of lists, which may be very long.

    A reduction over all of a tile's rows is one such list. The number of lists within rows is never
    a constant.
    """
    lists, items = (build.scalar_value(x.operands[-1]) for x in (reduce, reduce.args[0]))
    return lists is not None and (items is None or items > PAGE * lists)


def _in_pages(reduce: Node) -> Node:
    """Reduce the pages of the lists first. One list would otherwise keep only one warp busy."""
    (reducer,), (values, offsets), lists = reduce.params, reduce.args, reduce.length
    starts, stops = xp.slice(offsets, 0, lists), xp.slice(offsets, 1, lists)
    first_pages = xp.cumulative_sum(
        xp.floor_divide(xp.add(xp.subtract(stops, starts), PAGE - 1), PAGE)
    )
    pages = xp.item(first_pages, lists)
    # One page more than there are, which begins where the items end.
    page = xp.arange(xp.add(pages, 1))
    owner = xp.expand(first_pages, page.length)
    skipped = xp.multiply(xp.subtract(page, xp.take(first_pages, owner)), PAGE)
    page_offsets = xp.add(xp.take(offsets, owner), skipped)

    def paged(reducer: str, items: Node) -> Node:
        by_page = xp.reduce(reducer, items, page_offsets)
        return build.typed("reduce", by_page, first_pages, params=(reducer,), length=lists)

    if not reducer.startswith("arg"):
        return paged(reducer, values)
    best = xp.take(paged(reducer.removeprefix("arg"), values), xp.expand(offsets, values.length))
    found = paged("min", xp.where(xp.equal(values, best), xp.arange(values.length), _NOWHERE))
    place = xp.where(xp.map("isnan", xp.take(values, starts)), 0, xp.subtract(found, starts))
    return as_node(xp.where(xp.less(starts, stops), place, -1))
