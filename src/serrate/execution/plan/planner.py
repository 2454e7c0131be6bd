"""Cutting a program into phases, at the primitives that look at other partitions.

Those primitives are the *collectives*: ``accumulate``, ``fold`` and ``before``. The result of one
is known only when its whole source has been read. So the planner gives each node a *level*, which
is the number of reads that must end, one after another, before the node can be computed:

    x             level 0
    sum(x)        level 1, computed by the read at level 0
    x - sum(x)    level 1, computed by a second read, at level 1

All the work on one source at one level becomes one stage. All the *global* work at one level, which
is work that belongs to no source, becomes one finish. Only the results of collectives and of
finishes go from phase to phase, so a stage recomputes any value of its rows that it needs. The
exception is the result of a user's function: see `serrate.execution.plan.replay`.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

from serrate.execution.plan.chains import joined, unchain
from serrate.execution.plan.plan import Earlier, Finish, Fold, Plan, Stage
from serrate.execution.plan.repeats import checking_repeats, count_plans, own_code
from serrate.execution.plan.replay import is_users_call, replay_repeated_calls, with_distinct_calls
from serrate.execution.source import Source
from serrate.execution.sources.external import UsersCode
from serrate.ir import build
from serrate.ir.chain import Chain
from serrate.ir.exchange import Exchange
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import Program, rename, walk
from serrate.ir.source_line import Lines, SourceLine

_Read: TypeAlias = tuple[Any, int]
"""A source and the level at which it is read. Each such pair becomes a stage."""

_ONLY_SOURCE = 0
"""Stands for the source in a stage's input nodes. `Stage.slot` says which source is meant."""

_LENT = {Exchange.BORROWED: "pick", Exchange.BORROWED_LENGTH: "pick_length"}
"""For each kind of borrowed input, which result of the lender's fold it takes."""


def make_plan(
    outputs: Sequence[Node],
    lines: Lines = 0,
    is_private: bool = False,
    elsewhere: Set[UsersCode] = frozenset(),
) -> tuple[Plan, list[Source]]:
    """Return a plan for some nodes, and the source in each of its slots.

    An output is global, or else a buffer, which is then joined over the partitions.

    Equal nodes are one object, which several of the user's lines may have asked for. Errors name
    the one that is among this computation's ``lines``. A plan also shares its nodes, and so its
    compiled kernels, with any earlier one that did the same work, unless it ``is_private``.
    ``elsewhere`` has the users' code that other plans may run in the same computation.
    """
    nodes = walk(outputs)
    if any(isinstance(domain, Chain) for domain in {node.domain for node in nodes}):
        outputs = [joined(links) for links in unchain(outputs)]
        nodes = walk(outputs)
    for node in nodes:
        if node.op == "call" and (precondition := node.params[0].precondition) is not None:
            precondition(nodes)
    functions = [node.params[0] for node in nodes if is_users_call(node)]
    repeated = {code for code, count in count_plans(nodes).items() if count > 1} | elsewhere
    own = set(own_code(nodes)) if repeated else set()
    if repeated & own:
        outputs = checking_repeats(repeated, outputs)
        nodes = walk(outputs)
    if len(set(functions)) < len(functions):
        outputs = with_distinct_calls(outputs)
        nodes = walk(outputs)
    planner = _Planner(outputs, nodes, lines, is_private)
    plan, sources = planner.plan(), list(planner.slots)
    if upstream := repeated - own:
        sources = [x.rewritten(functools.partial(checking_repeats, upstream)) for x in sources]
    return plan, sources


class _Planner:
    """The state of one call of `make_plan`.

    Attributes:
        slots: The slot of each source seen so far.
        numbers: The number given to each value that goes from one phase to another.
        unfinished: For each level, the global nodes that its finish must compute.
        levels: The level of each node.
        reads: The collectives and outputs that each read computes.
    """

    def __init__(
        self, outputs: Sequence[Node], nodes: Sequence[Node], lines: Lines, is_private: bool
    ) -> None:
        if any(node.domain is not None and node.length is None for node in outputs):
            raise AssertionError("a scalar output has a different value in each partition")
        self.outputs, self.nodes, self.lines = outputs, nodes, lines
        self.input_source = object() if is_private else _ONLY_SOURCE
        self.has_befores = any(node.op == "before" for node in nodes)
        self.slots: dict[Source, int] = {}
        self.numbers: dict[Hashable, int] = {}
        self.unfinished: defaultdict[int, dict[Node, None]] = defaultdict(dict)
        self.levels, self.reads = self._schedule({})
        if postponed := self._postponed():
            self.levels, self.reads = self._schedule(postponed)

    def _schedule(
        self, postponed: Mapping[_Read, int]
    ) -> tuple[dict[Node, int], dict[_Read, list[Node]]]:
        """Return each node's level, and the collectives and outputs that each read computes."""
        levels: dict[Node, int] = {}
        reads: dict[_Read, list[Node]] = defaultdict(list)

        def assign(node: Node, source: Hashable, level: int) -> int:
            level = postponed.get((source, level), level)
            reads[source, level].append(node)
            return level

        for node in self.nodes:
            level = max(map(levels.__getitem__, node.operands)) if node.operands else 0
            if PRIMITIVES[node.op].is_collective:
                source = next(arg.domain for arg in node.args if arg.domain is not None)
                level = assign(node, source, level) + 1
            elif node.domain is None and is_users_call(node):
                level = max(level, 1)  # Every tile works out global values of level 0 for itself.
            levels[node] = level
        for node in dict.fromkeys(self.outputs):
            if node.domain is not None:
                assign(node, node.domain, levels[node])
        return levels, reads

    def _postponed(self) -> dict[_Read, int]:
        """Return the reads that can wait for the last read of their source, and that read's level.

        A read can wait if no other read needs its results. It then shares a stage with the last
        one, which saves going through the data once.
        """
        last: dict[Hashable, int] = {}
        for source, level in self.reads:
            last[source] = max(level, last.get(source, 0))
        if len(last) == len(self.reads):
            return {}
        awaited: set[Node] = set()
        for node in reversed(self.nodes):
            if node in awaited or node.domain is not None or PRIMITIVES[node.op].is_collective:
                awaited.update(node.operands)
        return {
            (source, level): last[source]
            for (source, level), work in self.reads.items()
            if level < last[source]
            and not any(PRIMITIVES[x.op].is_collective and x in awaited for x in work)
        }

    def plan(self) -> Plan:
        outputs = tuple(self._need(node) for node in self.outputs)
        by_level: defaultdict[int, list[Stage | Finish]] = defaultdict(list)
        for (source, level), work in self.reads.items():
            stage = self._stage(source, work)
            if stage.borrows:
                stage = dataclasses.replace(stage, lenders=self._lenders(work))
            by_level[level].append(stage)
        # From the top level down, since making a finish adds what it needs to the lower ones.
        for level in range(max(self.unfinished, default=-1), -1, -1):
            if level in self.unfinished:
                by_level[level].insert(0, self._finish(level))
        phases = tuple(phase for level in sorted(by_level) for phase in by_level[level])
        if any(map(is_users_call, self.nodes)):
            phases = replay_repeated_calls(phases, self._number)
        makers = {number: k for k, phase in enumerate(phases) for number in _results(phase)}
        return Plan(phases, outputs, makers)

    def _number(self, name: Hashable) -> int:
        return self.numbers.setdefault(name, len(self.numbers))

    def _need(self, node: Node) -> int:
        """Return the number of a node's value, and make sure that some phase computes it."""
        if _is_folded(node):
            return self._number((node.args[0], node.op, node.params[0]))
        if node.domain is not None and node.op != "before":
            return self._number((node, "pick", 0))
        if not PRIMITIVES[node.op].is_collective:
            self.unfinished[self.levels[node]][node] = None
        return self._number(node)

    def _cut(
        self, outputs: Iterable[Node], is_earlier: Callable[[Node], bool]
    ) -> tuple[Program, dict[Node, Earlier]]:
        """Return one phase's program, and the key of the parameter that replaces each cut node.

        Global nodes that satisfy ``is_earlier``, each ``before`` and borrowed inputs become
        parameters. The other inputs lose their source, so that the program can run on any.
        """
        keys: dict[Node, Earlier] = {}

        def replace(node: Node, length: Node | None) -> Node:
            if node.op == "input" and not _is_borrowed(node):
                return build.node(
                    "input", (), (self.input_source, node.params[-1]), node.dtype, length
                )
            keys[node] = Earlier(len(keys))
            return build.node("parameter", (), (keys[node],), node.dtype, length)

        def is_cut(node: Node) -> bool:
            return node.op in ("input", "before") or (node.domain is None and is_earlier(node))

        return rename(list(outputs), is_cut, replace, self._line_of), keys

    def _line_of(self, node: Node) -> SourceLine | None:
        return node.source_among(self.lines) or node.source

    def _finish(self, level: int) -> Finish:
        def is_earlier(node: Node) -> bool:
            return node.op == "accumulate" or _is_folded(node) or 0 < self.levels[node] < level

        outputs = self.unfinished[level]
        program, keys = self._cut(outputs, is_earlier)
        needs = {key: self._need(node) for node, key in keys.items()}
        return Finish(program, needs, tuple(self._number(node) for node in outputs))

    def _lenders(self, work: Sequence[Node]) -> tuple[Stage, ...]:
        """Return the stages that compute what some work borrows, in the order to run them."""
        depths: dict[Node, int] = {}
        lent: defaultdict[tuple[int, Any], dict[Node, None]] = defaultdict(dict)
        roots = [
            x for node in work for x in (node.args if PRIMITIVES[node.op].is_collective else [node])
        ]
        for node in walk(roots, lambda x: x.domain is None):
            depths[node] = max([depths.get(operand, 0) for operand in node.operands], default=0)
            if _is_borrowed(node):
                (buffer,) = node.args
                depths[node] = depths[buffer] + 1
                lent[depths[node], buffer.domain][buffer] = None
        ordered = sorted(lent, key=lambda group: group[0])
        return tuple(self._stage(source, list(lent[depth, source])) for depth, source in ordered)

    def _stage(self, source: Source, work: Sequence[Node]) -> Stage:
        """Return the stage that computes some collectives and outputs in one read of a source."""
        sums = dict.fromkeys(node for node in work if node.op == "accumulate")
        kept: dict[Node, int] = {}

        def keep(node: Node) -> int:
            return kept.setdefault(node, len(kept))

        def is_result(node: Node) -> bool:
            return node.domain is None and self.levels[node] > 0 and node not in sums

        folds, counts = [], {}
        for node in work:
            if node.op == "before":
                counts[self._number(node)] = keep(node.args[0])
            elif node.op == "fold":
                folds.append(self._fold(node, [keep(arg) for arg in node.args], node.params[0]))
            elif node.op != "accumulate":
                folds.append(self._fold(node, [keep(node)], None))
        # `before(n)` is the sum of n over all earlier rows, so the task must add each tile's n
        # before it runs the next. A stage that uses `before(n)` therefore outputs n as well.
        roots = [*sums, *kept] if self.has_befores else []
        reached = walk(roots, lambda x: is_result(x) or _is_borrowed(x))
        carried = {node: keep(node.args[0]) for node in reached if node.op == "before"}
        program, keys = self._cut([*sums, *kept], is_result)
        return Stage(
            program,
            needs={key: self._need(node) for node, key in keys.items() if not _is_borrowed(node)},
            slot=self.slots.setdefault(source, len(self.slots)),
            sums=tuple(self._number(node) for node in sums),
            folds=tuple(folds),
            counts=counts,
            carries={keys[node]: position for node, position in carried.items()},
            borrows={
                key: self._number((node.args[0], _LENT[node.params[-1]], 0))
                for node, key in keys.items()
                if _is_borrowed(node)
            },
        )

    def _fold(self, node: Node, positions: Sequence[int], then: Program | Opaque | None) -> Fold:
        buffers, lengths = (
            tuple(self._number((node, op, k)) for k in range(len(positions)))
            for op in ("pick", "pick_length")
        )
        combine, drain = (None, then) if isinstance(then, Opaque) else (then, None)
        return Fold(tuple(positions), combine, buffers, lengths, drain)


def _is_borrowed(node: Node) -> bool:
    return node.op == "input" and node.params[-1] in _LENT


def _is_folded(node: Node) -> bool:
    return node.op in ("pick", "pick_length") and node.args[0].op == "fold"


def _results(phase: Stage | Finish) -> Sequence[int]:
    if isinstance(phase, Finish):
        return phase.results
    folded = [number for fold in phase.folds for number in (*fold.buffers, *fold.lengths)]
    return [*phase.sums, *phase.counts, *folded]
