"""Refusing a user's function that gives other values each time, where it has to be called twice.

The rows of ``y.repartition(...)`` and ``y.partitions[...]`` come from a plan of their own, which
cannot replay the results of another. So a computation that uses both ``y`` and such rows calls the
function behind ``y`` in each plan. That is right only if it repeats itself, which is then checked.
The same goes for arrays that are handed to dask one by one.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.execution.plan.replay import is_users_call
from serrate.execution.source import ROWS, Source
from serrate.execution.sources.external import DelayedSource, Load, MappedSource, UsersCode
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite, walk
from serrate.layouts.buffers import BufferKey, to_buffers
from serrate.layouts.layout import Layout


def own_code(nodes: Iterable[Node]) -> list[UsersCode]:
    """Return the users' code that the plan of some nodes runs itself."""
    return [node.params[0] for node in nodes if is_users_call(node) or _is_mapped(node)]


def _is_mapped(node: Node) -> bool:
    return node.op == "input" and isinstance(node.params[0], MappedSource)


def count_plans(nodes: Sequence[Node]) -> Counter[UsersCode]:
    """Return how many of the plans behind some nodes would run each piece of users' code."""
    return Counter(code for own in _code_of_each_plan(nodes, set()) for code in own)


def _code_of_each_plan(nodes: Sequence[Node], seen: set[Source]) -> Iterator[set[UsersCode]]:
    yield set(own_code(nodes))
    wanted: defaultdict[Source, list[BufferKey]] = defaultdict(list)
    for source, key in (node.params for node in nodes if node.op == "input"):
        if isinstance(source, Source) and isinstance(key, BufferKey):
            wanted[source] += [] if key == ROWS else [key]
    for source, keys in wanted.items():
        if source not in seen:
            seen.add(source)
            if isinstance(source, DelayedSource):
                yield set(source.users_code())
            yield from _code_of_each_plan(walk(source.upstream(keys)), seen)


def checking_repeats(calls: Set[UsersCode], outputs: Sequence[Node]) -> Sequence[Node]:
    """Return outputs in which some calls are made twice, and must give the same results."""

    def checked(node: Node) -> Node | None:
        if _is_mapped(node) and (source := node.params[0]) in calls:
            twice = source.with_load(functools.partial(_load_twice, source.name))
            params = twice, *node.params[1:]
            return build.node("input", node.args, params, node.dtype, node.length)
        if node.op != "call" or (opaque := node.params[0]) not in calls:
            return None
        function = functools.partial(_twice, opaque.name, opaque.function)
        own = dataclasses.replace(opaque, function=function, token=f"{opaque.token} twice")
        return build.node("call", node.args, (own,), node.dtype)

    return rewrite(Program(outputs), checked).outputs


def _twice(name: str, function: Callable[..., Any], *buffers: NDArray[Any]) -> Any:
    first, second = ([np.array(x) for x in function(*buffers)] for _ in range(2))
    _require_same(name, *([x.tobytes() for x in each] for each in (first, second)))
    return first


def _load_twice(name: str, load: Load, item: Any) -> Layout:
    first = [x.tobytes() for x in to_buffers(load(item)).values()]
    second = load(item)
    _require_same(name, first, [x.tobytes() for x in to_buffers(second).values()])
    return second


def _require_same(name: str, first: list[bytes], second: list[bytes]) -> None:
    if first != second:
        raise ValueError(
            f"{name} gives other values each time, but a computation may call it in two places\n"
            "Call persist() on its result before repartition(), partitions[...], a sort, "
            "group_by or join, and before handing it to dask."
        )
