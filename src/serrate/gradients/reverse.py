"""Reverse-mode differentiation of a program.

A node's *cotangent* is the derivative of the loss with respect to that node, and has the node's
dtype and length. The loss's own is 1. Walking the program backwards, each node adds to the
cotangents of its arguments by a rule in `rules`, until the parameters have theirs.

A partitioned node has a cotangent in each partition. A global node, such as a parameter, has one
for the whole dataset, so what the partitions add to it is summed.
"""

from __future__ import annotations

from collections.abc import Sequence

from serrate.backends.nplike import Value
from serrate.backends.tracer import TYPETRACER as xp  # noqa: N811
from serrate.backends.tracer import as_node
from serrate.execution.plan.chains import unchain
from serrate.gradients.collectives import with_plain_folds
from serrate.gradients.rules import Contribution, contributions
from serrate.gradients.slopes import FLAT
from serrate.ir.node import Node, origin
from serrate.ir.program import pinned_origin, walk
from serrate.ir.source_line import SourceLine


def differentiate(loss: Node, parameters: Sequence[Node]) -> tuple[Node, list[Node | None]]:
    """Return a node with a global scalar's value, and its gradient for each parameter.

    A gradient is None if no slope leads from the parameter to the loss.
    """
    ((loss,),) = unchain([loss])
    loss = with_plain_folds(loss, _varying(walk([loss]), parameters))
    nodes = walk([loss])
    varying = _varying(nodes, parameters)
    cotangents = {loss: as_node(loss.dtype.type(1))} if loss in varying else {}
    with pinned_origin():
        for node in reversed(nodes):
            if node not in cotangents or node.op == "parameter":
                continue
            origin.source = node.source
            _require_real(node, varying)
            for contribution in contributions(node, cotangents.pop(node)):
                if (argument := contribution.argument) in varying:
                    gain, earlier = _summed(contribution), cotangents.get(argument)
                    cotangents[argument] = gain if earlier is None else xp.add(earlier, gain)
    return loss, [cotangents.get(parameter) for parameter in parameters]


def where_slope_ends(nodes: Sequence[Node], parameter: Node) -> SourceLine | None:
    """Return the line of the first node that uses a parameter but has no slope, such as a cut."""
    varying = _varying(nodes, [parameter])
    flat = (x for x in nodes if x not in varying and not varying.isdisjoint(x.args))
    return next((node.source for node in flat), None)


def _varying(nodes: Sequence[Node], parameters: Sequence[Node]) -> set[Node]:
    """Return the nodes that may have a slope. Calls and folds have the dtype object."""
    varying = set(parameters)
    for node in nodes:
        is_flat = node.op == "map" and node.params[0] in FLAT
        if node.dtype.kind in "fcO" and not is_flat and not varying.isdisjoint(_sources(node)):
            varying.add(node)
    return varying


def _sources(node: Node) -> Sequence[Node]:
    """Return the arguments that a node's value depends on. A check only forwards its first."""
    return node.args[:1] if node.op == "check" else node.args


def _require_real(node: Node, varying: set[Node]) -> None:
    if any(arg.dtype.kind == "c" and arg in varying for arg in node.args):
        raise TypeError(
            "cannot differentiate through complex numbers\n"
            + (f"  {node.source}\n" if node.source else "")
            + "Work with the real and imaginary parts."
        )


def _summed(contribution: Contribution) -> Value:
    """Return a contribution in its argument's shape; for a global one, summed over partitions."""
    argument, values, index = contribution
    is_global = argument.domain is None
    add_up = xp.accumulate if is_global else xp.bincount
    crosses = is_global and values.domain is not None
    total: Value = values
    if index is not None:
        total = add_up(index, values, argument.length)
    elif argument.length is None and (crosses or values.length is not None):
        terms = xp.full(1, values) if values.length is None else values
        total = xp.item(add_up(xp.zeros(terms.length), terms, 1), 0)
    elif crosses:
        total = add_up(xp.arange(argument.length), values, argument.length)
    return xp.astype(total, argument.dtype)
