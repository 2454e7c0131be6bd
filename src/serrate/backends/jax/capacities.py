"""Choosing *capacities*: the fixed sizes to which a program's buffers are padded.

XLA compiles for fixed shapes, but lengths change from tile to tile. So each length gets an upper
bound. Some bounds follow from others: a filter keeps at most all of its items. The rest, the *free*
lengths, are measured on a tile and given some headroom.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from serrate.backends.jax.steps import Step
from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node

TILE_ROWS = 16_384
_SMALL_TILE_ROWS = 1024
_MAX_EXTRAPOLATION = 16
_MAX_LEVELLING = 2

Table: TypeAlias = Mapping[Node, int]
"""An upper bound for each of some integer scalars."""


class _Rule(NamedTuple):
    """How to bound a scalar, given bounds on others."""

    function: Callable[..., int]
    operands: tuple[Node, ...] = ()


class Lengths:
    """A program's lengths: those that only data can tell, and those that follow from them.

    Attributes:
        free: The scalars that a table must bound, each after any that it depends on.
    """

    def __init__(self, steps: Mapping[Node, Step], outputs: Collection[Node]) -> None:
        self._steps, self._outputs = steps, frozenset(outputs)
        needed = {node.length for node in steps}
        rules: dict[Node, _Rule | None] = {}
        for node in reversed(list(steps)):
            if node in needed:
                rule = rules[node] = _rule(node)
                needed.update(rule.operands if rule else ())
        self._rules = {node: rule for node, rule in reversed(rules.items()) if rule is not None}
        self.free = [node for node in reversed(rules) if node not in self._rules]

    def capacities(self, table: Table) -> dict[Node, int]:
        """Return a capacity for every length. None overflows unless a free one does."""
        bounds = dict(table)
        for node, (function, operands) in self._rules.items():
            bounds[node] = function(*(bounds[operand] for operand in operands))
        return {node: max(bound, 0) for node, bound in bounds.items()}

    def peak(self, capacities: Table) -> tuple[int, Node | None]:
        """Return the most bytes that are live at once, without fusion, and the largest buffer."""
        steps = self._steps
        sizes = {x: capacities[x.length] * x.dtype.itemsize for x in steps if x.length is not None}
        last_user = {x: node for node in steps for x in (node, *steps[node].operands)}
        live = peak = 0
        for node, step in steps.items():
            live += sizes.get(node, 0)
            peak = max(peak, live)
            used = {node, *step.operands} - self._outputs
            live -= sum(sizes.get(x, 0) for x in used if last_user[x] is node)
        return peak, max(sizes, key=sizes.__getitem__, default=None)


def full_tile(rows: int) -> int:
    """Return the number of rows to pad a tile to. Few are used, as each needs a compilation."""
    if rows <= _SMALL_TILE_ROWS:
        return min(_SMALL_TILE_ROWS, max(rows, 1) * _MAX_EXTRAPOLATION)
    return max(TILE_ROWS, 1 << (rows - 1).bit_length())


def with_headroom(measured: Table, rows: int, padded_rows: int, headroom: float) -> dict[Node, int]:
    """Return a table for tiles of ``padded_rows``, from the lengths in one tile of ``rows``."""
    table = {}
    for node, length in measured.items():
        if node.op == "input" and length == rows:
            table[node] = padded_rows
        else:
            scale = 1 if node.domain is None else padded_rows / max(rows, 1)
            # A short length says little about the next tile's, so it gets more room.
            noise = 4 * math.sqrt(max(length, 0) + 4)
            table[node] = math.ceil((max(length, 0) + noise) * scale * headroom)
    return table


def levelled(table: Table, groups: Iterable[Iterable[Node]]) -> dict[Node, int]:
    """Raise the bounds in each group to its largest, except where that would waste much room.

    Pieces can share compiled code only if their buffers have the same capacities.
    """
    raised = dict(table)
    for group in groups:
        level = None
        for node in sorted(group, key=table.__getitem__, reverse=True):
            if level is None or level > _MAX_LEVELLING * table[node]:
                level = table[node]
            raised[node] = level
    return raised


def _rule(node: Node) -> _Rule | None:
    if (value := build.scalar_value(node)) is not None:
        return _Rule(lambda: int(value))
    if node.op == "check":
        return _Rule(int, node.args[:1])
    if node.op == "item" and (mask := _counted_mask(node.args[0])) is not None:
        return _Rule(int, mask.operands[-1:])
    if node.op != "map":
        return None
    function, constants = node.params[0], [build.scalar_value(arg) for arg in node.args]
    if function == "add":
        return _Rule(operator.add, node.args)
    if function == "subtract" and constants[1] is not None:
        return _Rule(operator.sub, node.args)
    if function == "multiply" and any(x is not None and x >= 0 for x in constants):
        return _Rule(operator.mul, node.args)
    if function == "floor_divide" and constants[1] is not None and constants[1] > 0:
        return _Rule(operator.floordiv, node.args)
    if function in ("minimum", "maximum"):
        return _Rule(min if function == "minimum" else max, node.args)
    return None


def _counted_mask(offsets: Node) -> Node | None:
    """Return the mask whose true items some offsets count, if they are a filter's."""
    if offsets.op != "cumulative_sum":
        return None
    (counts,) = offsets.args
    if counts.op == "reduce" and counts.params == ("sum",):
        counts = counts.args[0]
    return counts if counts.dtype == BOOL else None
