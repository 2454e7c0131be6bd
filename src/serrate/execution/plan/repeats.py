"""Refusing a user's function that gives other values each time, where it has to be called twice.

The rows of ``y.repartition(...)`` and ``y.partitions[...]`` come from a plan of their own, which
cannot replay the results of another. So a computation that uses both ``y`` and such rows calls the
function behind ``y`` in each plan. That is right only if it repeats itself, which is then checked.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.execution.plan.replay import is_users_call
from serrate.execution.source import ROWS, Source
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program, rewrite, walk
from serrate.layouts.buffers import BufferKey


def called_by_several_plans(nodes: Sequence[Node]) -> set[Opaque]:
    """Return the users' calls that more than one of the plans behind some nodes would make."""
    counts = Counter(opaque for calls in _calls_of_each_plan(nodes, set()) for opaque in calls)
    return {opaque for opaque, count in counts.items() if count > 1}


def _calls_of_each_plan(nodes: Sequence[Node], seen: set[Source]) -> Iterator[set[Opaque]]:
    yield {node.params[0] for node in nodes if is_users_call(node)}
    wanted: defaultdict[Source, list[BufferKey]] = defaultdict(list)
    for source, key in (node.params for node in nodes if node.op == "input"):
        if isinstance(source, Source) and isinstance(key, BufferKey):
            wanted[source] += [] if key == ROWS else [key]
    for source, keys in wanted.items():
        if source not in seen:
            seen.add(source)
            yield from _calls_of_each_plan(walk(source.upstream(keys)), seen)


def checking_repeats(calls: Set[Opaque], outputs: Sequence[Node]) -> Sequence[Node]:
    """Return outputs in which some calls are made twice, and must give the same results."""

    def checked(node: Node) -> Node | None:
        if node.op != "call" or (opaque := node.params[0]) not in calls:
            return None
        function = functools.partial(_twice, opaque.name, opaque.function)
        own = dataclasses.replace(opaque, function=function, token=f"{opaque.token} twice")
        return build.node("call", node.args, (own,), node.dtype)

    return rewrite(Program(outputs), checked).outputs


def _twice(name: str, function: Callable[..., Any], *buffers: NDArray[Any]) -> Any:
    first, second = ([np.array(x) for x in function(*buffers)] for _ in range(2))
    if [x.tobytes() for x in first] != [x.tobytes() for x in second]:
        raise ValueError(
            f"{name} gives other values each time, and is needed both with its own partitions "
            "and with others\n"
            "Call persist() on its result before repartition(), partitions[...], sort_by, "
            "group_by or join."
        )
    return first
