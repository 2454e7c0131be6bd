"""Removing the range checks from ``x[argsort(x)]`` and ``x[argmax(x)]``.

Indexing a list wraps negative indexes, and checks each index against the list's length. Neither is
needed for positions that came from sorting or searching lists of the same lengths. This pass
recognises the comparisons and replaces them by their known results, and the checks then fold away.

Here a *search* is an ``argmin`` or ``argmax``. A *place* counts from the start of an item's list,
and a *position* from the start of the whole buffer.
"""

from __future__ import annotations

import numpy as np

from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite

_SEARCHES = (("argmin",), ("argmax",))


def prove_positions(program: Program) -> Program:
    """Replace the range tests on the results of sorts and searches by their known outcomes."""
    if not any(node.op == "argsort" or _searched_counts(node) for node in program.nodes):
        return program
    return rewrite(program, _proved)


def _proved(node: Node) -> Node | None:
    if node.op == "take":
        return _sorted_places(*node.args[:2])
    if build.is_map(node, "where"):
        return _unwrapped(*node.args)
    if build.is_map(node, "less") or build.is_map(node, "greater_equal"):
        below = _is_below(*node.args)
        if below is not None and node.params == ("greater_equal",):
            below = build.apply("logical_not", below, dtype=BOOL)
        return None if below is None else build.spread(below, node.length)
    return None


def _sorted_places(places: Node, order: Node) -> Node | None:
    """Simplify ``take(places, order)`` to ``order - starts``, if ``order`` sorts those same lists.

    Sorting keeps each item in its list, so the start of the list is the same before and after.
    """
    if order.op != "argsort" or _offsets_of_places(places) is not order.args[1]:
        return None
    position, starts = places.args
    return build.apply("subtract", order, starts) if position.op == "arange" else None


def _is_below(place: Node, bound: Node) -> Node | None:
    """Return a simpler form of ``place < bound``, for a bound of zero or of the list's length."""
    is_zero = bound is build.integer(0)
    if (counts := _searched_counts(place)) is not None:
        if is_zero:
            return _is_empty(counts)
        return build.constant(np.True_) if bound is counts else None
    offsets = _offsets_of_places(place)
    if offsets is not None and (is_zero or _repeated(bound, offsets) is offsets.args[0]):
        return build.constant(np.bool_(not is_zero))
    return None


def _unwrapped(condition: Node, wrapped: Node, place: Node) -> Node | None:
    """Simplify ``where(place < 0, place + count, place)`` to ``place``, for a search's result.

    A search gives a negative place only for an empty list, whose count is zero.
    """
    counts = _searched_counts(place)
    if counts is None or condition is not _is_empty(counts):
        return None
    return place if wrapped is build.apply("add", place, counts) else None


def _is_empty(counts: Node) -> Node:
    has_items = build.apply("greater", counts, build.integer(0), dtype=BOOL)
    return build.apply("logical_not", has_items, dtype=BOOL)


def _searched_counts(node: Node) -> Node | None:
    """Return the lengths of the lists, if a node is their ``argmin`` or ``argmax``."""
    if node.op == "reduce" and node.params in _SEARCHES and node.args[1].op == "cumulative_sum":
        (counts,) = node.args[1].args
        return counts if counts.dtype == node.dtype else None
    return None


def _offsets_of_places(node: Node) -> Node | None:
    """Return the offsets of some lists, if a node holds their items' places, sorted or not."""
    if not build.is_map(node, "subtract") or node.args[1].op != "take":
        return None
    position, starts = node.args[0], node.args[1].args[0]
    if starts.op != "slice" or starts.args[1] is not build.integer(0):
        return None
    offsets = starts.args[0]
    if offsets.op != "cumulative_sum" or starts.length is not offsets.args[0].length:
        return None
    stays = position.op == "arange" or (position.op == "argsort" and position.args[1] is offsets)
    return offsets if stays and _repeated(node.args[1], offsets) is starts else None


def _repeated(node: Node, offsets: Node) -> Node | None:
    """Return the buffer whose values a node repeats, once for each item of some lists."""
    if node.op == "take" and node.args[1].op == "expand" and node.args[1].args[0] is offsets:
        return node.args[0]
    return None
