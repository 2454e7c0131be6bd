"""Rewriting folds so that they can be differentiated.

A fold joins states from all partitions. The gradient is found in a later stage, where each
partition must pick its own part out of the joined states' cotangent.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any

from serrate.backends.tracer import TYPETRACER
from serrate.ir.node import Node, origin
from serrate.ir.opaque import Opaque
from serrate.ir.program import pinned_origin, substitute, walk, with_operands

WHOLE_PARTITION = "serrate.whole_partition"
"""The token of the call that `whole_partition` makes."""


def whole_partition(buffers: Sequence[Node]) -> Sequence[Node]:
    """Return the same values, through a call that keeps any stage that needs them from tiling."""
    dtypes = tuple(buffer.dtype for buffer in buffers)
    opaque = Opaque("gradient", _unchanged, dtypes, "partition", WHOLE_PARTITION)
    return TYPETRACER.call(opaque, *buffers)


def _unchanged(*buffers: Any) -> Sequence[Any]:
    return buffers


def with_plain_folds(output: Node, varying: Container[Node]) -> Node:
    """Return the same value, with each varying fold's ``combine`` as ordinary nodes after it.

    Such a fold has a state for each tile, and two stages need not cut the same tiles. So these
    folds take one state from each whole partition.
    """
    new: dict[Node, Node] = {}
    combined: dict[Node, Sequence[Node]] = {}
    with pinned_origin():
        for node in walk([output]):
            origin.source = node.source
            if node.op == "fold" and node.params[0] is not None and node in varying:
                combined[node] = _combined(node, [new[arg] for arg in node.args])
            elif node.op in ("pick", "pick_length") and node.args[0] in combined:
                buffer = combined[node.args[0]][node.params[0]]
                new[node] = buffer if node.op == "pick" else TYPETRACER.length(buffer)
            else:
                new[node] = with_operands(node, new)
    return new[output]


def _combined(fold: Node, states: Sequence[Node]) -> Sequence[Node]:
    joined = TYPETRACER.fold(whole_partition(states))
    bound: dict[Any, Node] = dict(enumerate(joined))
    bound.update({("length", k): buffer.length for k, buffer in enumerate(joined)})
    return substitute(
        fold.params[0].outputs, lambda x: x.op == "parameter", lambda x, _: bound[x.params[0]]
    ).outputs
