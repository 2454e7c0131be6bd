"""One step down a tree: the choices of many binnings or categories, as one search and one table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.physics._search import rank
from serrate.physics._values import Value, column, converted, kind_of, where
from serrate.physics.corrections.nodes import Binning, Category, Node

_MAX_DENSE_CELLS = 1 << 18
_LARGEST_KEY = 2**63 - 1


class Choice(NamedTuple):
    """Rising edges, with a child below each and one more above the last."""

    edges: NDArray[Any]
    children: Sequence[Node]


def choose(
    frontier: Sequence[Node], at: Value, choices: Mapping[int, Choice], key: Value
) -> tuple[list[Node], Value]:
    """Move the items at some rows of a frontier to their children, and leave the others.

    A "row" is a position in the frontier, which `descent` explains. The edges of all the choices
    are merged, so each item's key is searched for only once. A table, indexed by the item's row and
    by its key's bin among the merged edges, then gives the child.

    Returns:
        The new frontier, with the nodes that stayed first, and each item's position in it.
    """
    edges = np.unique(np.concatenate([choice.edges for choice in choices.values()]))
    width = len(edges) + 1
    staying = [node for row, node in enumerate(frontier) if row not in choices]
    children = [child for choice in choices.values() for child in choice.children]
    nodes = {id(node): node for node in (*staying, *children)}
    positions = {identity: position for position, identity in enumerate(nodes)}
    starts, targets = [], []
    for row, node in enumerate(frontier):
        starts.append(row * width)
        if row in choices:
            starts += (row * width + rank(edges, choices[row].edges)).tolist()
            targets += [positions[id(child)] for child in choices[row].children]
        else:
            targets.append(positions[id(node)])
    cell, cells = rank(edges, key), len(frontier) * width
    if len(frontier) > 1:
        cell = at * width + cell
    if cells <= max(_MAX_DENSE_CELLS, 2 * len(targets)):
        return [*nodes.values()], column(np.repeat(targets, np.diff([*starts, cells])), cell)
    # Nodes whose edges all differ would need a table of quadratic size, so search for the run.
    return [*nodes.values()], column(targets, rank(np.array(starts[1:]), cell))


def binning_key(nodes: Sequence[Binning], at: Value, value: Value) -> Value:
    """Return what to search the edges for. Each formula rounds as correctionlib's does."""
    value, uniform, wraps = converted(value, np.float64), nodes[0].uniform, nodes[0].wraps
    if not uniform and not wraps:
        return value
    low, high = column([x.low for x in nodes], at), column([x.high for x in nodes], at)
    with np.errstate(all="ignore"):
        fraction = (value - low) / (high - low)
        wrapped = fraction - np.floor(fraction)
        # Rounding must not put a wrapped value on the last edge. Only NaN lies beyond the bins,
        # which is what an infinite value or edge gives.
        if not uniform:
            highest = column([np.nextafter(x.high, x.low) for x in nodes], at)
            return np.minimum(low + wrapped * (high - low), highest)
        bins = column([x.edges[-1] for x in nodes], at)
        inside = np.minimum(bins * fraction, bins - 1)
        if wraps:
            return where(
                (value >= low) & (value < high), inside, np.minimum(bins * wrapped, bins - 1)
            )
        return where(value < low, -1.0, where(value < high, inside, np.inf))


def category_choices(nodes: Sequence[Category], value: Value) -> tuple[Value, list[Choice]]:
    """Return an integer key, and for each node a bin one wide for each of its categories."""
    if kind_of(value) != "string":
        return value, [_unit_bins(node.children, node.default) for node in nodes]
    labels = dict.fromkeys(label for node in nodes for label in node.children)
    codes = {label: code for code, label in enumerate(labels)}
    key: Value = -1
    for label, code in codes.items():
        key = where(value == label, code, key)
    by_code = [{codes[label]: child for label, child in x.children.items()} for x in nodes]
    return key, [_unit_bins(own, x.default) for own, x in zip(by_code, nodes, strict=True)]


def _unit_bins(children: Mapping[int, Node], default: Node) -> Choice:
    edges = sorted({*children, *(key + 1 for key in children if key < _LARGEST_KEY)})
    return Choice(np.array(edges, np.int64), [default, *(children.get(x, default) for x in edges)])
