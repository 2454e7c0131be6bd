"""How a node uses each of its operands, which decides what can share a loop with it.

Item ``i`` of ``x + y`` needs only item ``i`` of ``x``, so one loop can compute both. Item ``i`` of
``take(x, j)`` needs ``x`` at some other position, so ``x`` must be stored first, or be computed
again at that position.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable
from typing import NamedTuple

from serrate.ir import build
from serrate.ir.node import Node

ELEMENTWISE = frozenset({"map", "take", "slice", "item", "arange", "full"})
"""The primitives that every backend computes one position at a time."""

_SINKS = frozenset({"check", "cumulative_sum", "nonzero", "bincount", "accumulate"})


class How(enum.Enum):
    """Which items of an operand are needed for one item of a result."""

    OWN = "the item at the same position"
    ELSEWHERE = "items at other positions, or a scalar"
    STORED = "any items, from memory"
    LENGTH = "none: the operand is a length"


class Use(NamedTuple):
    """One operand of a node, and which of its items the node needs.

    For `How.ELSEWHERE`, the ``route`` identifies the positions that are read: for a take, it is the
    index. Uses with equal routes read the same positions, so a loop computes that item only once.
    """

    operand: Node
    how: How
    route: Hashable = None


def totalled(node: Node) -> Node | None:
    """Return the integer buffer that a node sums, or None if it is not such a sum.

    The IR spells a sum as the last item of a ``cumulative_sum``.
    """
    if node.op == "item" and node.args[0].op == "cumulative_sum" and node.dtype.kind in "iu":
        (values,) = node.args[0].args
        return values if node.args[1] is values.length else None
    return None


def is_fill(node: Node) -> bool:
    """Return whether a node adds weights to bins."""
    return node.op in ("bincount", "accumulate")


def can_be_sink(node: Node) -> bool:
    """Return whether the loop IR has a sink that gives a node's value."""
    return node.op in _SINKS or totalled(node) is not None


def sink_uses(node: Node) -> list[Use]:
    """Return the uses of a node that ends a loop. The loop is as long as the first operand."""
    if (values := totalled(node)) is not None:
        return [Use(values, How.OWN)]
    if node.op == "check":
        return [Use(node.args[1], How.OWN)]
    own = [Use(arg, How.OWN) for arg in node.args]
    # These write beyond the loop's own positions, so their own lengths must be known to fit.
    is_longer = is_fill(node) or node.op == "cumulative_sum"
    return [*own, Use(node.operands[-1], How.LENGTH)] if is_longer else own


def value_uses(node: Node) -> list[Use]:
    """Return the uses of a node that a loop computes one position at a time."""
    args = node.args
    match node.op:
        case "take" | "item":
            return [*_indexed(args[0], args[1]), *(_item_by_item(node, x) for x in args[1:])]
        case "slice":
            return [*_indexed(args[0], ("from", args[1])), Use(args[1], How.ELSEWHERE)]
        case "concat":
            before = [tuple(x.length for x in args[:k]) for k in range(len(args))]
            return [use for pair in zip(args, before, strict=True) for use in _indexed(*pair)]
        case "expand":
            return _whole(args[0])
        case "searchsorted":
            return [*_whole(args[0]), Use(args[1], How.OWN)]
        case "reduce":
            values, offsets = args
            bounds = [*_indexed(offsets, "starts"), Use(offsets, How.ELSEWHERE, "stops")]
            return [*_indexed(values, ("items", offsets)), *bounds]
    return [_item_by_item(node, arg) for arg in args]


def _item_by_item(node: Node, arg: Node) -> Use:
    return Use(arg, How.OWN if arg.length is node.length else How.ELSEWHERE)


def _indexed(values: Node, route: Hashable) -> list[Use]:
    return [Use(values.operands[-1], How.LENGTH), Use(values, How.ELSEWHERE, route)]


def _whole(values: Node) -> list[Use]:
    return [Use(values.operands[-1], How.LENGTH), Use(values, How.STORED)]


def is_free(node: Node) -> bool:
    """Return whether computing a node again costs no more than loading it would."""
    return node.op in ("arange", "full") or (node.op == "slice" and drops_one_end(node))


def drops_one_end(node: Node) -> bool:
    """Return whether a slice is ``values[:-1]`` or ``values[1:]``, and so needs no bounds."""
    values, start = node.args
    if build.scalar_value(start) not in (0, 1):
        return False
    longer, shorter, one = values.operands[-1], node.operands[-1], build.integer(1)
    return (build.is_map(longer, "add") and longer.args == (shorter, one)) or (
        build.is_map(shorter, "subtract") and shorter.args == (longer, one)
    )


def unchecked(node: Node) -> Node:
    """Return the node that holds a value. A ``check`` has the value of its first argument."""
    while node.op == "check":
        node = node.args[0]
    return node
