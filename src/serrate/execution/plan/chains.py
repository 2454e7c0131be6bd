"""Rewriting work on concatenated rows as the same work on each of their sources.

Rows that were concatenated along axis 0 belong to a `Chain`, whose *links* are the original
sources. A stage reads one source, so chains are removed before planning:

    sum(concatenate([a, b]) * 2)    becomes    sum(a * 2) + sum(b * 2)

The concatenation thus costs nothing at run time: what follows it is fused with what precedes it,
and shares its reads. Only the collectives (``accumulate``, ``fold`` and ``before``) have to know
that there were several sources.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from serrate.backends.tracer import TYPETRACER, as_node, picks
from serrate.execution.plan.replay import is_users_call
from serrate.ir import build
from serrate.ir.chain import Chain
from serrate.ir.node import Node, origin
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import Program, pinned_origin, substitute, walk, with_operands


def unchain(outputs: Sequence[Node]) -> list[Sequence[Node]]:
    """Return each output as a list of nodes: one for each link of its chain, or else just one."""
    nodes = walk(outputs)
    if not any(isinstance(node.domain, Chain) for node in nodes):
        return [[output] for output in outputs]
    rewriter = _Rewriter()
    with pinned_origin():
        for node in nodes:
            origin.source = node.source
            rewriter.visit(node)
    return [rewriter.new[output] for output in outputs]


def joined(links: Sequence[Node]) -> Node:
    """Return one node that computes to the buffers of all links, end to end."""
    if len(links) == 1:
        return links[0]
    return as_node(TYPETRACER.concat([TYPETRACER.gather(buffer) for buffer in links]))


class _Rewriter:
    """Rebuilds nodes without chains. Each node must be visited after its operands.

    Attributes:
        new: The replacements for each visited node: one for each link, or one if it is on no chain.
    """

    def __init__(self) -> None:
        self.new: dict[Node, Sequence[Node]] = {}
        self._folded: dict[Node, Sequence[Node]] = {}

    def visit(self, node: Node) -> None:
        if node.op in ("pick", "pick_length") and node.args[0] in self._folded:
            buffer = self._folded[node.args[0]][node.params[0]]
            self.new[node] = [buffer if node.op == "pick" else TYPETRACER.length(buffer)]
            return
        holders = node.args if PRIMITIVES[node.op].is_collective else (node,)
        chain = next((x.domain for x in holders if isinstance(x.domain, Chain)), None)
        if chain is None:
            self.new[node] = [self._rebuilt(node, 0)]
        elif node.op == "input":
            self.new[node] = [
                self._in_link(upstream, link)
                for upstream, width in zip(node.args, chain.widths, strict=True)
                for link in range(width)
            ]
        elif PRIMITIVES[node.op].is_collective:
            links = range(len(chain.links))
            self._collect(node, [[self._in_link(x, k) for x in node.operands] for k in links])
        else:
            rebuilt = [self._rebuilt(node, link) for link in range(len(chain.links))]
            self.new[node] = _called_apart(rebuilt) if is_users_call(node) else rebuilt

    def _in_link(self, node: Node, link: int) -> Node:
        return self.new[node][link if isinstance(node.domain, Chain) else 0]

    def _rebuilt(self, node: Node, link: int) -> Node:
        return with_operands(node, {x: self._in_link(x, link) for x in node.operands})

    def _collect(self, node: Node, links: Sequence[Sequence[Node]]) -> None:
        """Replace a collective over a chain by one for each link, and combine their results."""
        xp = TYPETRACER
        if node.op == "accumulate":
            self.new[node] = [functools.reduce(xp.add, [xp.accumulate(*each) for each in links])]
        elif node.op == "before":
            earlier: Any = 0
            self.new[node] = starts = []
            for (count,) in links:
                starts.append(as_node(xp.add(earlier, xp.before(count))))
                earlier = xp.add(earlier, xp.total(count))
        else:
            self._folded[node] = _fold(node, links)


def _called_apart(calls: Sequence[Node]) -> list[Node]:
    """Give each link a call of its own, so that rows which are joined twice draw twice."""
    apart: dict[Node, None] = {}
    for link, call in enumerate(calls):
        own = dataclasses.replace(call.params[0], token=f"{call.params[0].token} link {link}")
        apart[build.node("call", call.args, (own,), call.dtype) if call in apart else call] = None
    return list(apart)


def _fold(node: Node, links: Sequence[Sequence[Node]]) -> Sequence[Node]:
    """Fold each link, and then combine the links as if they were partitions."""
    (combine,) = node.params

    def folded(buffers: Sequence[Node]) -> Sequence[Node]:
        if isinstance(combine, Opaque):
            return TYPETRACER.drain(combine, buffers)
        if all(buffer.domain is None for buffer in buffers):
            return buffers
        results = build.node("fold", tuple(buffers), node.params, node.dtype)
        return picks(results, [buffer.dtype for buffer in buffers], None)

    buffers = [TYPETRACER.concat(each) for each in zip(*map(folded, links), strict=True)]
    if not isinstance(combine, Program):
        return buffers
    arguments: dict[Any, Node] = dict(enumerate(buffers))
    arguments.update({("length", k): buffer.length for k, buffer in enumerate(buffers)})
    return substitute(
        combine.outputs, lambda x: x.op == "parameter", lambda x, _: arguments[x.params[0]]
    ).outputs
