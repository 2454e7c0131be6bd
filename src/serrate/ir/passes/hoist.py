"""Moving maps ahead of takes: ``f(take(x, i, fill))`` becomes ``take(f(x), i, f(fill))``.

Combinations repeat each jet many times, so ``cos(triplets.a.phi)`` would compute each cosine many
times. It is cheaper to compute ``cos(jets.phi)`` and take from that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.passes.estimate import Estimates
from serrate.ir.primitives.elementwise import is_expensive
from serrate.ir.program import Program, rewrite

Operands = tuple[Node, ...]

_MAX_DEPTH = 12
_SAME_LENGTH = 1.02


def hoist_repeated(program: Program) -> Program:
    """Run each map where its operands are shortest: once a jet, not once a triplet."""
    estimates = Estimates()

    def rule(node: Node) -> Node | None:
        levels = _levels(node)
        if len(levels) < 2:
            return None
        lengths = [estimates.length(_buffer(operands)) for operands in levels]
        shortest = min(lengths) * _SAME_LENGTH
        depth = max(k for k, length in enumerate(lengths) if length <= shortest)
        return _hoisted(node, levels[: depth + 1])

    return rewrite(program, rule)


def hoist_shared(program: Program) -> Program:
    """Run an expensive map once, ahead of several filters that between them cost more."""
    estimates = Estimates()
    demand: defaultdict[tuple[str, Operands], float] = defaultdict(float)
    for node in program.nodes:
        if is_expensive(node):
            for operands in _levels(node):
                demand[node.params[0], operands] += estimates.length(node)
    depths = []
    for node in program.nodes:
        levels = _levels(node) if is_expensive(node) else []
        shares = [
            demand[node.params[0], operands] / estimates.length(_buffer(operands))
            for operands in levels
        ]
        depths.append(max(range(len(levels)), key=lambda k: (shares[k], k), default=0))
    if not any(depths):
        return program
    in_order = iter(depths)

    def rule(node: Node) -> Node | None:
        depth = next(in_order)
        return _hoisted(node, _levels(node)[: depth + 1]) if depth else None

    return rewrite(program, rule)


def _buffer(operands: Operands) -> Node:
    return next(operand for operand in operands if operand.length is not None)


def _levels(node: Node) -> list[Operands]:
    """Return each set of operands that a map could be applied to, starting with its own.

    For ``f(take(x, i), take(y, i))``, the second level is ``(x, y)``. The levels go on for as long
    as all the buffers are takes by one index, from buffers of one length.
    """
    if node.op != "map" or node.length is None:
        return []
    levels = [node.args]
    while len(levels) <= _MAX_DEPTH:
        buffers = [operand for operand in levels[-1] if operand.length is not None]
        if any(buffer.op != "take" for buffer in buffers):
            break
        if len({(take.args[0].length, take.args[1]) for take in buffers}) != 1:
            break
        levels.append(tuple([x if x.length is None else x.args[0] for x in levels[-1]]))
    return levels


def _hoisted(node: Node, levels: Sequence[Operands]) -> Node | None:
    if len(levels) < 2:
        return None
    (function,) = node.params
    result = build.apply(function, *levels[-1], dtype=node.dtype)
    for operands in reversed(levels[:-1]):
        fills = [x if x.length is None else x.args[2] for x in operands]
        fill = build.apply(function, *fills, dtype=node.dtype)
        index = _buffer(operands).args[1]
        result = build.take(result, index, fill)
    return result
