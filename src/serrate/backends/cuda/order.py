"""Ordering a tile's steps so that the host seldom waits for the device.

To allocate a buffer the host must know its length, and to fetch one stalls the stream. So steps
run in *rounds*: all that can, then one fetch of every scalar that those have made.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator

from serrate.backends.cuda.support import needs_host
from serrate.compiler.schedule import Schedule, Step, mark_last_uses, schedule
from serrate.ir.node import Node
from serrate.ir.program import Program

_BOUND = frozenset({"input", "parameter"})


def schedule_in_rounds(program: Program) -> Schedule:
    """Return a program's steps, each in the earliest round that it can be in."""
    plan = schedule(program, inlines=lambda node: not needs_host(node))
    # An input's own size tells its length, which a later fetch then confirms.
    told = {step.length for step in plan.steps if is_bound(step)}
    made: defaultdict[Node, int] = defaultdict(int)
    known: defaultdict[Node, int] = defaultdict(int)
    rounds = []
    for step in plan.steps:
        earliest = max((made[node] for node in _predecessors(step)), default=0)
        turn = max([earliest, *(known[node] for node in _host_needs(step))])
        if runs_on_host(step):
            turn = max([turn, *(known[node] for node in step.reads)])
        stays_on_host = is_bound(step) or runs_on_host(step)
        if is_scalar_arithmetic(step):
            stays_on_host = all(known[node] <= turn for node in step.reads)
        for node in (*step.writes, step.nodes[-1]):
            made[node], known[node] = turn, turn + (not stays_on_host and node not in told)
        rounds.append(turn)
    order = sorted(range(len(rounds)), key=rounds.__getitem__)
    steps = [dataclasses.replace(plan.steps[k], frees=[]) for k in order]
    mark_last_uses(steps, plan.outputs)
    return Schedule(steps, plan.constants, plan.outputs)


def is_bound(step: Step) -> bool:
    """Return whether a step only names an input or a parameter."""
    return step.nodes[-1].op in _BOUND


def runs_on_host(step: Step) -> bool:
    """Return whether a step is one that kernels cannot run."""
    return step.loop is None and not is_bound(step) and needs_host(step.nodes[-1])


def is_scalar_arithmetic(step: Step) -> bool:
    """Return whether a step touches no buffer. The host does those whose operands it has."""
    return step.loop is not None and step.loop.scalar and all(x.length is None for x in step.reads)


def _host_needs(step: Step) -> Iterator[Node]:
    """Yield the scalars that decide a step's allocations and its launches."""
    if step.length is not None:
        yield step.length
    if step.nodes[-1].op in ("bincount", "accumulate"):
        yield step.reads[2]


def _predecessors(step: Step) -> Iterator[Node]:
    yield from step.reads
    yield from _host_needs(step)
    for node in step.nodes:
        yield from (operand for operand in node.operands if operand.op == "check")
