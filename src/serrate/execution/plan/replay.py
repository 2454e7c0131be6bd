"""Calling a user's function once for each row, however many stages need its results.

A stage recomputes whatever it needs of its rows. That is wrong for a function that draws random
numbers: in ``y - mean(y)``, the mean would be of other values than those it is subtracted from. So
the first stage that makes a user's call *keeps* each partition's results, and later stages *replay*
them in place of the call. Their tiles may be cut elsewhere, so they count how far they have got.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from typing import TypeAlias

from serrate.backends.tracer import TYPETRACER, as_node, picks
from serrate.execution.plan.plan import Earlier, Finish, Fold, Replay, Stage
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program, rewrite

_Keep: TypeAlias = Callable[[Opaque], tuple[int, int, int]]
"""Has a call's results kept. Returns their phase, their fold, and the number of their checksums."""


def replay_repeated_calls(
    phases: Sequence[Stage | Finish], number: Callable[[Hashable], int]
) -> tuple[Stage | Finish, ...]:
    """Return phases in which no user's call is made twice. ``number`` numbers a new value.

    Each `Opaque` of a user's must stand for one call, as after `with_distinct_calls`.
    """
    stages = {k: phase for k, phase in enumerate(phases) if isinstance(phase, Stage)}
    used: defaultdict[Opaque, set[int]] = defaultdict(set)
    for stage in (x for phase in stages.values() for x in (phase, *phase.lenders)):
        for node in stage.program.nodes:
            if node.op in ("pick", "pick_length") and is_users_call(node.args[0]):
                used[node.args[0].params[0]].add(node.params[0])
    made: dict[Opaque, tuple[int, Node]] = {}

    @functools.cache
    def keep(opaque: Opaque) -> tuple[int, int, int]:
        phase, call = made[opaque]
        numbers = number((opaque, "checksums")), number((opaque, "length"))
        stages[phase] = _keeping(stages[phase], call, used[opaque], *numbers)
        return phase, len(stages[phase].folds) - 1, numbers[0]

    for position, stage in list(stages.items()):
        lenders = tuple(_replaying(lender, made, keep) for lender in stage.lenders)
        stages[position] = dataclasses.replace(_replaying(stage, made, keep), lenders=lenders)
        for call in filter(is_users_call, stages[position].program.nodes):
            made[call.params[0]] = position, call
    return tuple(stages.get(position, phase) for position, phase in enumerate(phases))


def with_distinct_calls(outputs: Sequence[Node]) -> Sequence[Node]:
    """Return outputs in which no two users' calls have the same `Opaque`, which then names one."""
    counts: dict[Opaque, int] = {}

    def renamed(node: Node) -> Node | None:
        if not is_users_call(node):
            return None
        opaque = node.params[0]
        counts[opaque] = counts.get(opaque, 0) + 1
        own = dataclasses.replace(opaque, token=f"{opaque.token} {counts[opaque]}")
        return build.node("call", node.args, (own,), node.dtype)

    return rewrite(Program(outputs), renamed).outputs


def is_users_call(node: Node) -> bool:
    """Return whether a node calls a user's function."""
    return node.op == "call" and node.params[0].is_users


def _keeping(stage: Stage, call: Node, used: set[int], checksums: int, length: int) -> Stage:
    """Return a stage that also keeps the results of one of its calls."""
    opaque = call.params[0]
    results = picks(call, opaque.dtypes, call.args[0].length if opaque.extent == "items" else None)
    if opaque.extent == "partition":
        # These are handed back uncut, so the fields that nothing uses can be left empty.
        results = [x if k in used else TYPETRACER.slice(x, 0, 0) for k, x in enumerate(results)]
    first = len(stage.program.outputs) - len(stage.sums)
    positions = tuple(range(first, first + len(results)))
    fold = Fold(positions, None, (checksums,), (length,), is_kept=True)
    program = Program([*stage.program.outputs, *results])
    return dataclasses.replace(stage, program=program, folds=(*stage.folds, fold))


def _replaying(stage: Stage, made: Container[Opaque], keep: _Keep) -> Stage:
    """Return a stage that replays those of its calls that earlier stages have ``made``."""
    if not any(node.params[0] in made for node in stage.program.select("call")):
        return stage
    keys = map(Earlier, itertools.count(len(stage.needs) + len(stage.borrows)))
    found: dict[Opaque, tuple[Opaque, Node, Earlier, list[tuple[Earlier, Earlier]]]] = {}

    def replayed(node: Node) -> Node | None:
        if node.op != "call" or (opaque := node.params[0]) not in made:
            return None
        start, pairs = next(keys), [(next(keys), next(keys)) for _ in opaque.dtypes]
        buffers = [
            build.node("parameter", (), (key,), dtype, build.node("parameter", (), (length,)))
            for (key, length), dtype in zip(pairs, opaque.dtypes, strict=True)
        ]
        count = _count(node, stage.program)
        span = [TYPETRACER.full(1, x) for x in (build.node("parameter", (), (start,)), count)]
        extent = "partition" if opaque.extent == "partition" else "rows"
        name = f"the kept results of {opaque.name}"
        own = Opaque(name, opaque.replay, opaque.dtypes, extent, f"{opaque.token} replayed")
        found[own] = opaque, count, start, pairs
        return build.node("call", (*span, *buffers), (own,), node.dtype)

    program = rewrite(stage.program, replayed)
    outputs, carries, needs = list(program.outputs), dict(stage.carries), dict(stage.needs)
    replays = []
    # A call that only fed another replayed call has dropped out, and need not be kept.
    for node in program.select("call"):
        if node.params[0] in found:
            opaque, count, start, pairs = found[node.params[0]]
            phase, fold, checksums = keep(opaque)
            replays.append(Replay(phase, fold, tuple(pairs), start, next(keys)))
            needs[replays[-1].checksums] = checksums
            carries[start] = len(outputs) - len(stage.sums)
            outputs.append(count)
    return dataclasses.replace(
        stage, program=Program(outputs), needs=needs, carries=carries, replays=tuple(replays)
    )


def _count(call: Node, program: Program) -> Node:
    """Return how many items or rows a call is given."""
    first, extent = call.args[0], call.params[0].extent
    if extent == "partition":
        # All results are replayed at once. Any input will do, to tie the replay to its partition.
        return next((x for x in program.select("input") if x.length is None), build.integer(0))
    return as_node(first.length if extent == "items" else TYPETRACER.item(first, 0))
