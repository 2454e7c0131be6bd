"""Applying cheap cuts first: ``f(x)[cut]`` becomes ``f(x[cut])``.

Array code computes everything for every row and selects at the end, where a hand-written loop would
have skipped to the next row. This pass drops the rejected rows from the inputs instead.
`serrate.ir.passes.guards` says what a cut is, and which outputs it guards.

Outputs that the cut does not guard, such as a count of all rows, are computed as before. So are the
conditions of checks, so a rejected row still raises its errors.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node, origin
from serrate.ir.passes.estimate import Estimates
from serrate.ir.passes.guards import EVERY_CUT, Guards
from serrate.ir.program import Program, pinned_origin, substitute, walk

# Shares of the program's estimated cost: the least that a cut must guard, the most that the cuts
# may cost, and the most that may remain. If every row passes, about the cuts' cost is wasted.
_LEAST_GUARDED = 0.5
_MOST_FOR_CUTS = 0.1
_MOST_AFTERWARDS = 0.85
_MAX_CUTS = 32


def select_rows_first(program: Program) -> Program:
    """Apply the cheap cuts that guard most of the work before that work, not after it."""
    if program.rows is None or not all(x.params[0].is_pure for x in program.select("call")):
        return program
    guards, estimates = Guards(program), Estimates()
    whole = estimates.cost(program.nodes)
    bits = _chosen_cuts(program, guards, estimates, whole)
    if not bits:
        return program
    guarded = [x for x in program.outputs if guards.of_output(x) & bits == bits]
    cuts = [guards.cuts[bit] for bit in _each_bit(bits)]
    replaced = dict(
        zip(guarded, _on_passing_rows(guarded, cuts, guards, program.rows), strict=True)
    )
    result = Program(replaced.get(output, output) for output in program.outputs)
    return result if estimates.cost(result.nodes) < _MOST_AFTERWARDS * whole else program


def _chosen_cuts(program: Program, guards: Guards, estimates: Estimates, whole: float) -> int:
    """Return the cuts to apply first, as a set of bits.

    They are the cheap cut that guards the most work, and other cheap ones that guard every output
    that it guards.
    """
    saved = _guarded_costs(program, guards, estimates)
    likely = [bit for bit, cost in saved.items() if cost > _LEAST_GUARDED * whole]
    paid: set[Node] = set()
    chosen, allowed, budget = 0, EVERY_CUT, _MOST_FOR_CUTS * whole
    for bit in sorted(likely, key=lambda bit: (-round(saved[bit] / whole, 1), bit))[:_MAX_CUTS]:
        if not allowed >> bit & 1:
            continue
        nodes = set(walk([guards.cuts[bit]], paid.__contains__)) - paid
        if (cost := estimates.cost(nodes)) > budget:
            continue
        if not chosen:
            for output in program.outputs:
                if (own := guards.of_output(output)) >> bit & 1:
                    allowed &= own
        chosen, budget = chosen | 1 << bit, budget - cost
        paid |= nodes
    return chosen


def _guarded_costs(program: Program, guards: Guards, estimates: Estimates) -> dict[int, float]:
    """Return, for each cut, the cost of the work on rows that only matter if they pass it."""
    needs: defaultdict[Node, int] = defaultdict(lambda: (1 << len(guards.cuts)) - 1)
    for output in program.outputs:
        needs[output] &= guards.of_output(output)
    groups: defaultdict[int, list[Node]] = defaultdict(list)
    for node in reversed(program.nodes):
        for operand in node.operands:
            needs[operand] &= needs[node]
        if node.op == "check":
            needs[node.args[1]] = 0
        groups[needs[node] & ~guards.of_length(node)].append(node)
    costs: defaultdict[int, float] = defaultdict(float)
    for bits, nodes in groups.items():
        cost = estimates.cost(nodes)
        for bit in _each_bit(bits):
            costs[bit] += cost
    return costs


def _each_bit(bits: int) -> Iterator[int]:
    """Yield the numbers of the set bits, up to a limit. The lowest come first in the program."""
    for _ in range(min(bits.bit_count(), 8 * _MAX_CUTS)):
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _on_passing_rows(
    outputs: Sequence[Node], cuts: Sequence[Node], guards: Guards, rows: Node
) -> Sequence[Node]:
    """Return outputs as they are computed from the rows that pass all of some cuts."""
    with pinned_origin():
        origin.source = cuts[0].source
        masks = [_over_all_rows(cut, guards) for cut in cuts]
        passes = functools.reduce(functools.partial(build.apply, "logical_and", dtype=BOOL), masks)
        count = build.node("item", (build.offsets_of(passes), rows))
        for check in Program(outputs).select("check"):
            count = build.node("check", (count, *check.args[1:]), check.params)
        kept = {rows: build.node("nonzero", (passes,), length=count)}

    def replace(node: Node, length: Node | None) -> Node:
        if node.op != "input":
            return build.spread(build.constant(np.True_), length)
        if node.length is None:
            return count if node is rows else node
        return build.take(node, _kept_items(node.length, kept))

    passed = set(cuts)
    return substitute(outputs, lambda x: x.op == "input" or x in passed, replace).outputs


def _over_all_rows(cut: Node, guards: Guards) -> Node:
    """Return a mask over selected rows as one over all the rows."""
    while (selection := guards.selections.get(cut.length)) is not None:
        none = build.spread(build.zero(BOOL), selection.args[0].length)
        cut = build.node("scatter", (none, selection, cut), (), BOOL, none.length)
    return cut


def _kept_items(length: Node, kept: dict[Node, Node]) -> Node:
    """Return the positions of the items of the passing rows, in input buffers of this length.

    The length is that of the rows, or of the content of lists at some depth below them. ``kept``
    holds the answers so far, and starts with the one for the rows.
    """
    if length not in kept:
        if length.op == "item":
            (counts,) = length.args[0].args
            lists = _kept_items(counts.operands[-1], kept)
            kept_counts = build.take(counts, lists)
        else:
            outer, size = length.args
            lists = _kept_items(outer, kept)
            counts, kept_counts = build.spread(size, outer), build.spread(size, lists.length)
        starts, offsets = build.take(build.offsets_of(counts), lists), build.offsets_of(kept_counts)
        total = build.node("item", (offsets, lists.operands[-1]))
        packed = build.node("slice", (offsets, build.integer(0)), length=lists.length)
        parents = build.node("expand", (offsets,), length=total)
        shifts = build.take(build.apply("subtract", starts, packed), parents)
        kept[length] = build.apply("add", build.node("arange", length=total), shifts)
    return kept[length]
