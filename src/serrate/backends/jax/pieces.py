"""Cutting a large program into *pieces*, so that what repeats in it is compiled once.

XLA takes about 10 ms to compile a step. An analysis with systematic variations has thousands of
steps, but most are the same few hundred again, on other buffers and with other constants.

Repeats are found as backup tools find them in files. The steps are cut at places that only the
steps nearby decide, so a stretch that recurs is cut in the same places each time. Parts that always
occur together are then joined again, as are those that would gain little from being shared.

A piece's `Code` names no node, and is all that XLA is shown. So where the cuts fall decides only
how long compiling takes: two pieces with equal code always compute the same function.
"""

from __future__ import annotations

import itertools
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from serrate.backends.jax.steps import Step
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES

MOST_STEPS = 500
"""A program of up to this many steps stays whole. XLA cannot fuse across a cut."""
_REACH = 12
"""How many steps on either side decide a cut."""
_LEAST_SAVED = 100
"""The steps that sharing a piece must save, to be worth the cuts around it."""
_REMADE = frozenset({"arange", "full"})
"""The kernels that each piece repeats for itself, which costs less than storing their results."""
_FUSED = frozenset({"map", "gather", "take", "slice", "prefix", "item", "differences", "check"})
"""The kernels whose results XLA need not store."""


class Instruction(NamedTuple):
    """A step whose operands are the positions of earlier instructions."""

    kernel: str
    dtype: DType
    is_scalar: bool
    operands: tuple[int, ...] = ()
    params: tuple[Any, ...] = ()


class Code(NamedTuple):
    """A function. It takes a value for each ``argument`` instruction, and returns ``results``."""

    body: tuple[Instruction, ...]
    results: tuple[int, ...]


class Piece(NamedTuple):
    """One call of some code.

    Attributes:
        nodes: The node that each instruction stands for.
        spent: The values that nothing needs after this piece.
    """

    code: Code
    nodes: list[Node]
    arguments: list[Node]
    results: list[Node]
    spent: list[Node]


_Run: TypeAlias = list[Node]
"""Consecutive nodes to compute."""


class _Draft(NamedTuple):
    """A run's instructions, with the values of its constants left out."""

    body: tuple[Instruction, ...]
    nodes: list[Node]


def cut(steps: Mapping[Node, Step], wanted: Collection[Node]) -> list[Piece]:
    """Return pieces that, called in order, compute those ``wanted`` nodes that are not leaves."""
    remade = {node for node in steps if node.op in _REMADE and node not in wanted}
    order = [node for node in steps if node.op not in LEAVES and node not in remade]

    def drafted(runs: Sequence[_Run]) -> list[_Draft]:
        return [_draft(run, steps, remade) for run in runs]

    runs = [order] if order else []
    if len(order) > MOST_STEPS:
        runs = _cut_by_content(order, steps)
        runs = _joined(runs, _inseparable(_kinds(drafted(runs))))
        runs = _joined(runs, _unshared(runs, _kinds(drafted(runs))))
    return _pieces(drafted(runs), wanted)


def counterparts(pieces: Sequence[Piece], lengths: Collection[Node]) -> list[list[Node]]:
    """Group the ``lengths`` that play the same part in pieces that have the same code."""
    groups = {length: [length] for length in lengths}
    first: dict[Code, list[Node]] = {}
    for piece in pieces:
        for one, other in zip(first.setdefault(piece.code, piece.nodes), piece.nodes, strict=True):
            for a, b in ((one, other), (one.length, other.length)):
                if a in groups and b in groups and groups[a] is not groups[b]:
                    groups[a] += groups[b]
                    groups.update(dict.fromkeys(groups[b], groups[a]))
    return [group for length, group in groups.items() if group[0] is length]


def _cut_by_content(order: _Run, steps: Mapping[Node, Step]) -> list[_Run]:
    """Cut after each step whose mark is the least within reach. Stored results have the least."""
    names = [f"{steps[x].kernel}{steps[x].params}{x.dtype.char}".encode() for x in order]
    marks = [
        (steps[node].kernel in _FUSED, zlib.crc32(b"".join(names[max(k - 3, 0) : k + 1])))
        for k, node in enumerate(order)
    ]
    runs: list[_Run] = [[]]
    for k, node in enumerate(order):
        runs[-1].append(node)
        if len(runs[-1]) >= _REACH and marks[k] == min(marks[max(k - _REACH, 0) : k + _REACH]):
            runs.append([])
    return [run for run in runs if run]


def _kinds(drafts: Sequence[_Draft]) -> list[int]:
    """Number some drafts, giving equal ones the same number."""
    numbers: dict[tuple[Instruction, ...], int] = {}
    return [numbers.setdefault(draft.body, len(numbers)) for draft in drafts]


def _inseparable(kinds: Sequence[int]) -> list[bool]:
    """Return, for each pair of neighbours, whether neither ever occurs without the other."""
    alone, together = Counter(kinds), Counter(itertools.pairwise(kinds))
    return [alone[a] == together[a, b] == alone[b] for a, b in itertools.pairwise(kinds)]


def _unshared(runs: Sequence[_Run], kinds: Sequence[int]) -> list[bool]:
    """Return, for each pair of neighbours, whether neither is worth sharing."""
    counts = Counter(kinds)
    saved = [len(run) * (counts[kind] - 1) for run, kind in zip(runs, kinds, strict=True)]
    return [max(pair) < _LEAST_SAVED for pair in itertools.pairwise(saved)]


def _joined(runs: Sequence[_Run], may_join: Sequence[bool]) -> list[_Run]:
    joined = [runs[0]]
    for run, joins in zip(runs[1:], may_join, strict=True):
        if joins and len(joined[-1]) + len(run) <= MOST_STEPS:
            joined[-1] = joined[-1] + run
        else:
            joined.append(run)
    return joined


def _draft(run: _Run, steps: Mapping[Node, Step], remade: Collection[Node]) -> _Draft:
    body: list[Instruction] = []
    nodes: list[Node] = []
    positions: dict[Node, int] = {}

    def append(node: Node, step: Step) -> int:
        operands = tuple(map(position, step.operands))
        body.append(
            Instruction(step.kernel, node.dtype, node.length is None, operands, step.params)
        )
        nodes.append(node)
        return len(body) - 1

    def position(node: Node) -> int:
        if node.op == "constant":
            # One for each use, since two constants may happen to be equal in only one variation.
            return append(node, steps[node])
        if node not in positions:
            positions[node] = append(node, steps[node] if node in remade else Step("argument"))
        return positions[node]

    for node in run:
        positions[node] = append(node, steps[node])
    return _Draft(tuple(body), nodes)


def _pieces(drafts: Sequence[_Draft], wanted: Collection[Node]) -> list[Piece]:
    kinds = _kinds(drafts)
    equal: defaultdict[int, list[_Draft]] = defaultdict(list)
    for kind, draft in zip(kinds, drafts, strict=True):
        equal[kind].append(draft)
    last_reader = {x: k for k, draft in enumerate(drafts) for x in _arguments(*draft)}
    codes = {kind: _code(group, {*wanted, *last_reader}) for kind, group in equal.items()}

    pieces = []
    for k, (kind, (_, nodes)) in enumerate(zip(kinds, drafts, strict=True)):
        code = codes[kind]
        arguments, results = [*_arguments(code.body, nodes)], [nodes[x] for x in code.results]
        spent = [
            node
            for node in (*arguments, *results)
            if node.op != "constant" and node not in wanted and last_reader.get(node, k) == k
        ]
        pieces.append(Piece(code, nodes, arguments, results, spent))
    return pieces


def _arguments(body: Sequence[Instruction], nodes: Sequence[Node]) -> Iterator[Node]:
    return (node for x, node in zip(body, nodes, strict=True) if x.kernel == "argument")


def _code(drafts: Sequence[_Draft], needed: Collection[Node]) -> Code:
    """Return one code for equal drafts. A constant that differs among them becomes an argument."""
    body, results = list(drafts[0].body), []
    for k, nodes in enumerate(zip(*(draft.nodes for draft in drafts), strict=True)):
        if body[k].kernel == "constant" and len(set(nodes)) == 1:
            body[k] = body[k]._replace(params=nodes[0].params)
        elif body[k].kernel == "constant":
            body[k] = body[k]._replace(kernel="argument")
        elif body[k].kernel != "argument" and any(node in needed for node in nodes):
            results.append(k)
    return Code(tuple(body), tuple(results))
