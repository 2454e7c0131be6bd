"""Applying cheap cuts first: ``f(x)[cut]`` becomes ``f(x[cut])``.

Array code computes everything for every row and selects at the end, where a hand-written loop would
have skipped to the next row. This pass drops the rejected rows from the inputs instead.
`serrate.ir.passes.guards` says what a cut is, and which outputs it guards.

Outputs that the cut does not guard, such as a count of all rows, are computed as before. So are the
conditions of checks that look at rejected rows, so such a row still raises its errors. If those
conditions are most of the work, the rows that might fail them are kept instead: see
`serrate.ir.passes.suspects`.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from serrate.ir import build
from serrate.ir.functions import BOOL
from serrate.ir.node import Node, origin
from serrate.ir.passes.estimate import PASSING, Estimates
from serrate.ir.passes.guards import Guards
from serrate.ir.passes.suspects import suspect_rows
from serrate.ir.program import Program, pinned_origin, substitute, walk

# Shares of the estimated cost of the work on all rows: the least that a cut must guard, the most
# that the cuts may cost, and the least to save. If every row passes, about their cost is wasted.
_LEAST_GUARDED = 0.5
_MOST_FOR_CUTS = 0.1
_LEAST_SAVED = 0.15
_LEAST_EARLY = 0.4
"""That work counts as at least this share of the whole, so that no trifle is worth moving."""
_MAX_CUTS = 32
_NEARLY_ALL = 0.95
_LEAST_PASSING = 0.4
"""Cuts often go together, so no number of them is guessed to keep less than this share."""


def select_rows_first(program: Program) -> Program:
    """Apply the cheap cuts that guard most of the work before that work, not after it."""
    if program.rows is None or not all(x.params[0].is_pure for x in program.select("call")):
        return program
    guards, estimates = Guards(program), Estimates()
    whole = estimates.cost(program.nodes)
    # Work on rows that are already selected is overestimated, as no cut is guessed to be harsh.
    early = estimates.cost(x for x in program.nodes if not guards.of_length(x))
    basis = max(early, _LEAST_EARLY * whole)
    suspects: dict[Node, Node] = {}
    bits = _chosen_cuts(program, guards, estimates, basis, suspects)
    if not bits and (suspects := _suspects(program, guards, program.rows)):
        bits = _chosen_cuts(program, guards, estimates, basis, suspects)
    if not bits:
        return program
    guarded = [x for x in program.outputs if guards.of_output(x) & bits == bits]
    cuts = [guards.cuts[bit] for bit in _each_bit(bits)]
    checks = Program(guarded).select("check")
    unguarded = [x for x in checks if guards.of_length(x.args[1]) & bits != bits]
    with pinned_origin():
        origin.source = cuts[0].source
        keep = _joined("logical_and", [_over_all_rows(cut, guards) for cut in cuts])
        doubts = [*dict.fromkeys(suspects[x] for x in unguarded if x in suspects)]
        keep = _joined("logical_or", [keep, *doubts])
    estimates.assume(keep, max(PASSING ** len(cuts), _LEAST_PASSING))
    on_all_rows = [x for x in unguarded if x not in suspects]
    # Where rows are kept on suspicion, the cuts must be applied again.
    passed = () if doubts else cuts
    new = _on_kept_rows([*guarded, *checks], keep, passed, on_all_rows)
    # Taking the cuts as true may have simplified away the only use of a check.
    used = set(walk(new[: len(guarded)]))
    pairs = zip(checks, new[len(guarded) :], strict=True)
    lost = [old for old, own in pairs if own.op == "check" and own not in used]
    if not set(on_all_rows).issuperset(lost):
        new = _on_kept_rows(guarded, keep, passed, [*dict.fromkeys(on_all_rows + lost)])
    replaced = dict(zip(guarded, new, strict=False))
    result = Program(replaced.get(output, output) for output in program.outputs)
    return result if whole - estimates.cost(result.nodes) > _LEAST_SAVED * basis else program


def _joined(function: str, masks: Sequence[Node]) -> Node:
    return functools.reduce(functools.partial(build.apply, function, dtype=BOOL), masks)


def _suspects(program: Program, guards: Guards, rows: Node) -> dict[Node, Node]:
    """Return the rows that might fail each check, for the checks where those can be found."""
    found = {}
    with pinned_origin():
        for check in program.select("check"):
            origin.source = check.source
            if (mask := suspect_rows(check.args[1], guards, rows)) is not None:
                found[check] = mask
    return found


def _chosen_cuts(
    program: Program, guards: Guards, estimates: Estimates, basis: float, suspects: dict[Node, Node]
) -> int:
    """Return the cuts to apply first, as a set of bits.

    They are the cheap cut that guards the most work, and other cheap ones that guard nearly all of
    that. What they do not guard, such as a cutflow's first count, is then done on every row.
    """
    costs = _guarded_costs(program, guards, estimates, suspects)

    def saved_by(bits: int) -> float:
        return sum(x for (needs, late), x in costs.items() if needs & bits == bits != late & bits)

    saved: defaultdict[int, float] = defaultdict(float)
    for (needs, late), cost in costs.items():
        for bit in _each_bit(needs & ~late):
            saved[bit] += cost
    likely = [bit for bit, cost in saved.items() if cost > _LEAST_GUARDED * basis]
    paid: set[Node] = set()
    chosen, least, budget = 0, 0.0, _MOST_FOR_CUTS * basis
    for bit in sorted(likely, key=lambda bit: (-round(saved[bit] / basis, 1), bit))[:_MAX_CUTS]:
        if saved_by(chosen | 1 << bit) < least:
            continue
        nodes = set(walk([guards.cuts[bit]], paid.__contains__)) - paid
        if (cost := estimates.cost(nodes)) > budget:
            continue
        chosen, least, budget = chosen | 1 << bit, least or _NEARLY_ALL * saved[bit], budget - cost
        paid |= nodes
    return chosen


def _guarded_costs(
    program: Program, guards: Guards, estimates: Estimates, suspects: dict[Node, Node]
) -> dict[tuple[int, int], float]:
    """Return the cost of work, by the cuts that its rows must pass to matter, and have passed."""
    needs: defaultdict[Node, int] = defaultdict(lambda: (1 << len(guards.cuts)) - 1)
    for output in program.outputs:
        needs[output] &= guards.of_output(output)
    needs.update(dict.fromkeys(walk(suspects.values()), 0))
    groups: defaultdict[tuple[int, int], list[Node]] = defaultdict(list)
    for node in reversed(program.nodes):
        for operand in node.operands:
            needs[operand] &= needs[node]
        if node.op == "check" and node not in suspects:
            needs[node.args[1]] &= guards.of_length(node.args[1])
        groups[needs[node], guards.of_length(node)].append(node)
    return {bits: estimates.cost(nodes) for bits, nodes in groups.items()}


def _each_bit(bits: int) -> Iterator[int]:
    """Yield the numbers of the set bits, up to a limit. The lowest come first in the program."""
    for _ in range(min(bits.bit_count(), 8 * _MAX_CUTS)):
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _on_kept_rows(
    outputs: Sequence[Node], keep: Node, cuts: Sequence[Node], checks: Sequence[Node]
) -> Sequence[Node]:
    """Return outputs as they are computed from the rows to keep, all of which pass some cuts.

    The given checks are made first, on every row.
    """
    rows = keep.operands[-1]
    with pinned_origin():
        origin.source = keep.source
        count = build.node("item", (build.offsets_of(keep), rows))
        for check in checks:
            count = build.node("check", (count, *check.args[1:]), check.params)
        kept = {rows: build.node("nonzero", (keep,), length=count)}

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
