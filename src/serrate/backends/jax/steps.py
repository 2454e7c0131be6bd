"""Choosing a kernel for each node, and listing everything that the kernel reads.

Kernels read more than their nodes' arguments: true lengths, so as to mask padding, and buffers that
several of them share, such as the segment of each item. With those spelled out, a step means the
same wherever it stands, so a program can be cut anywhere and equal parts can share their code.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node, intern, origin
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program, pinned_origin


class Step(NamedTuple):
    """How `serrate.backends.jax.padded` computes a node."""

    kernel: str
    operands: tuple[Node, ...] = ()
    params: tuple[Any, ...] = ()


def lower(program: Program) -> dict[Node, Step]:
    """Return a step for each node and each shared buffer, after its operands' and its length's."""
    steps: dict[Node, Step] = {}

    # This recurses only through the few nodes that one step adds to the program's.
    def add(node: Node) -> None:
        if node not in steps:
            step = _step(node)
            for operand in (*step.operands, *_lengths(node)):
                add(operand)
            steps[node] = step

    with pinned_origin():
        for node in program.nodes:
            origin.source = node.source
            add(node)
    return steps


def _step(node: Node) -> Step:
    args = node.args
    if node.op in LEAVES:
        return Step(node.op)
    match node.op:
        case "map" | "arange" | "full":
            return Step(node.op, args, node.params)
        case "take" if build.in_range(args[1], args[0].length):
            return Step("gather", args[:2])
        case "slice" if args[1] is build.integer(0):
            return Step("prefix", (args[0], *_lengths(args[0])))
        case "concat":
            return Step("concat", (*args, *_lengths(*args)))
        case "scatter":
            return Step("scatter", (*args, *_lengths(args[1])))
        case "cumulative_sum" if _sums_integers(args[0]):
            # Integers add exactly, so segments' running sums can be read from their items'.
            values, offsets = args[0].args
            return Step("gather", (build.offsets_of(values), offsets))
        case "cumulative_sum":
            return Step("cumulative_sum", args)
        case "nonzero":
            return Step("counted", (build.offsets_of(args[0]),))
        case "reduce" if _sums_integers(node):
            return Step("differences", (build.offsets_of(node),))
        case "reduce" if node.params == ("sum",):
            return Step("sum", (args[0], _parents(*args)))
        case "reduce":
            return Step("reduce", (*args, _parents(*args)), node.params)
        case "argsort":
            return Step("argsort", (*args, _parents(*args), *_lengths(args[1])), node.params)
        case "bincount" | "accumulate" if _is_total(node):
            return Step("total", (args[1], *_lengths(args[1])))
        case "bincount" | "accumulate":
            return Step("bincount", (*args, *_lengths(args[0])))
        case "check":
            return Step("check", (*args[:2], *_lengths(args[1])))
    # Any other kernel is told how much of its first argument is not padding.
    return Step(node.op, (*args, *_lengths(args[0])), node.params)


def _lengths(*values: Node) -> list[Node]:
    return [value.length for value in values if value.length is not None]


def _parents(values: Node, offsets: Node) -> Node:
    # Not simplified, since kernels rely on the segment that `expand` gives to padding.
    return intern("expand", (offsets,), (), INDEX, values.length)


def _sums_integers(node: Node) -> bool:
    return node.op == "reduce" and node.params == ("sum",) and node.dtype.kind in "iu"


def _is_total(node: Node) -> bool:
    """Return whether all weights go to a single bin. A plain sum fuses, and a scatter does not."""
    index = node.args[0]
    to_first_bin = index.op == "full" and index.args[0] is build.integer(0)
    return to_first_bin and node.length is build.integer(1)
