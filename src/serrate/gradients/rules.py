"""How each primitive hands its result's cotangent on to its arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from serrate.backends.nplike import Value
from serrate.backends.tracer import TYPETRACER as xp  # noqa: N811
from serrate.gradients.collectives import WHOLE_PARTITION, whole_partition
from serrate.gradients.slopes import scaled, through_map
from serrate.ir.functions import INDEX
from serrate.ir.node import Node

_RUNNING_SUMS = "serrate.cumulative_sum"


class Contribution(NamedTuple):
    """Part of an argument's cotangent.

    Attributes:
        values: One for each of the argument's items; or any number to add up, if it is a scalar.
        places: If given, the item of the argument to which each value is added.
    """

    argument: Node
    values: Node
    places: Node | None = None


_Contributions: TypeAlias = Iterator[Contribution]


def contributions(node: Node, cotangent: Node) -> _Contributions:
    """Yield what a node's cotangent adds to those of the nodes that it was computed from."""
    return _RULES[node.op](node, cotangent)


def _map(node: Node, cotangent: Node) -> _Contributions:
    for operand, values in zip(node.args, through_map(node, cotangent), strict=True):
        if values is not None:
            yield Contribution(operand, values)


def _unchanged(node: Node, cotangent: Node) -> _Contributions:
    yield Contribution(node.args[0], cotangent)


def _take(node: Node, cotangent: Node) -> _Contributions:
    values, index, fill = node.args
    yield Contribution(values, cotangent, index)
    inside = xp.logical_and(xp.greater_equal(index, 0), xp.less(index, values.length))
    yield Contribution(fill, xp.where(inside, 0, cotangent))


def _slice(node: Node, cotangent: Node) -> _Contributions:
    values, start = node.args
    if values.domain == node.domain:
        yield Contribution(values, xp.slice(cotangent, xp.subtract(0, start), values.length))
    else:
        yield Contribution(values, cotangent, xp.add(xp.arange(node.length), start))


def _concat(node: Node, cotangent: Node) -> _Contributions:
    start: Value = 0
    for buffer in node.args:
        yield Contribution(buffer, xp.slice(cotangent, start, buffer.length))
        start = xp.add(start, buffer.length)


def _scatter(node: Node, cotangent: Node) -> _Contributions:
    base, index, values = node.args
    yield Contribution(base, xp.scatter(cotangent, index, xp.zeros(index.length, node.dtype)))
    yield Contribution(values, xp.take(cotangent, index))


def _item(node: Node, cotangent: Node) -> _Contributions:
    values, position = node.args
    yield Contribution(values, xp.full(1, cotangent), xp.full(1, position))


def _cumulative_sum(node: Node, cotangent: Node) -> _Contributions:
    (values,) = node.args
    backwards = xp.subtract(values.length, xp.arange(values.length))
    yield Contribution(values, xp.take(xp.cumulative_sum(xp.take(cotangent, backwards)), backwards))


def _bincount(node: Node, cotangent: Node) -> _Contributions:
    index, weights = node.args
    yield Contribution(weights, xp.take(cotangent, index))


def _reduce(node: Node, cotangent: Node) -> _Contributions:
    (reducer,), (values, offsets) = node.params, node.args
    parents = xp.expand(offsets, values.length)

    def over_segment(reducer: str, items: Node) -> Value:
        return xp.take(xp.reduce(reducer, items, offsets), parents)

    spread = xp.take(cotangent, parents)
    if reducer == "prod":
        is_zero = xp.equal(values, 0)
        factors = xp.where(is_zero, 1, values)
        others = xp.divide(over_segment("prod", factors), factors)
        has_other_zero = xp.greater(over_segment("sum", is_zero), is_zero)
        spread = scaled(spread, xp.where(has_other_zero, 0, others))
    elif reducer != "sum":
        positions = xp.arange(values.length)
        tied = xp.where(xp.equal(values, xp.take(node, parents)), positions, np.iinfo(INDEX).max)
        spread = xp.where(xp.equal(positions, over_segment("min", tied)), spread, 0)
    yield Contribution(values, spread)


def _borrowed(node: Node, cotangent: Node) -> _Contributions:
    """For a buffer borrowed from another source's partition, send the cotangent back there."""
    (buffer,) = node.args
    (lent,) = whole_partition([cotangent])
    (returned,) = whole_partition([xp.borrow(lent, buffer.length)])
    yield Contribution(buffer, xp.slice(returned, 0, buffer.length))


def _pick(node: Node, cotangent: Node) -> _Contributions:
    (results,), (position,) = node.args, node.params
    source = results.args[min(position, len(results.args) - 1)]
    if results.op == "fold":
        yield Contribution(source, xp.slice(cotangent, xp.before(source.length), source.length))
    elif results.params[0].token == WHOLE_PARTITION:
        yield Contribution(source, xp.slice(cotangent, 0, source.length))
    elif results.params[0].token == _RUNNING_SUMS:
        counts = _reversed(results.args[1])
        backwards = _reversed(xp.slice(cotangent, 0, source.length))
        (sums,) = xp.call(results.params[0], backwards, counts)
        yield Contribution(source, _reversed(xp.slice(sums, 0, source.length)))
    else:
        raise TypeError(
            f"cannot differentiate {results.params[0].name}, which Serrate cannot see into\n"
            + (f"  {results.source}\n" if results.source else "")
            + "Write it with NumPy's ufuncs and Serrate's operations, or keep parameters out of it."
        )


def _reversed(buffer: Node) -> Value:
    return xp.take(buffer, xp.subtract(xp.subtract(buffer.length, 1), xp.arange(buffer.length)))


_RULES: dict[str, Callable[[Node, Node], _Contributions]] = {
    "accumulate": _bincount,
    "bincount": _bincount,
    "check": _unchanged,
    "concat": _concat,
    "cumulative_sum": _cumulative_sum,
    "full": _unchanged,
    "input": _borrowed,
    "item": _item,
    "map": _map,
    "pick": _pick,
    "reduce": _reduce,
    "scatter": _scatter,
    "slice": _slice,
    "take": _take,
}
