"""Cutting a program where a backend must leave work to the host.

No backend compiles everything: a user's function, for one, runs in Python. So a program becomes
*sections* that take turns between the backend and the host. ``sqrt(f(x + 1))``, with an opaque
``f``, has three: the addition, the call, and the square root.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program, substitute


@dataclass(frozen=True)
class Result:
    """The key under which one section leaves a value, and later sections bind it."""

    number: int


class Section(NamedTuple):
    """A program that runs in one place.

    Attributes:
        results: A key for each of its outputs.
        private: The outputs that only the backend reads again, so that they may stay on a device.
        spent: The results of earlier sections that nothing needs after this one.
    """

    program: Program
    on_host: bool
    results: tuple[Result, ...]
    private: frozenset[Node] = frozenset()
    spent: tuple[Result, ...] = ()


def split(
    program: Program, needs_host: Callable[[Node], bool]
) -> tuple[list[Section], list[Result]]:
    """Return the fewest sections that compute a program, and the keys of its outputs.

    Every ``accumulate`` that the backend can do is in the last section, so nothing can fail after
    the totals have changed.
    """
    if not any(map(needs_host, program.nodes)):
        keys = {node: Result(k) for k, node in enumerate(program.outputs)}
        whole = program if len(keys) == len(program.outputs) else Program(keys)
        return [Section(whole, False, tuple(keys.values()))], [keys[x] for x in program.outputs]

    turns = _turns_from_the_end(program, needs_host)
    numbers = {node: number for number, node in enumerate(program.nodes)}
    wanted: defaultdict[int, dict[Node, Result]] = defaultdict(dict)

    def result_of(node: Node) -> Result:
        return wanted[turns[node]].setdefault(node, Result(numbers[node]))

    def bound(node: Node, length: Node | None) -> Node:
        return build.node("input", (), (node.domain, result_of(node)), node.dtype, length)

    def cut(turn: int) -> Program:
        def is_earlier(node: Node) -> bool:
            return turns[node] > turn and node.op not in LEAVES

        return substitute(list(wanted[turn]), is_earlier, bound)

    outputs = [result_of(output) for output in program.outputs]
    sections = []
    read_later, read_on_host = set(outputs), set(outputs)
    # Last section first, since each adds to what the earlier ones must leave.
    for turn in range(max(turns.values()) + 1):
        if not wanted[turn]:
            continue
        part, on_host, results = cut(turn), turn % 2 == 1, tuple(wanted[turn].values())
        shared = {x for x, key in zip(part.outputs, results, strict=True) if key in read_on_host}
        read = {x.params[-1] for x in part.select("input") if isinstance(x.params[-1], Result)}
        private = frozenset(part.outputs) - shared
        sections.append(Section(part, on_host, results, private, tuple(read - read_later)))
        read_later |= read
        read_on_host |= read if on_host else set()
    return sections[::-1], outputs


def _turns_from_the_end(program: Program, needs_host: Callable[[Node], bool]) -> dict[Node, int]:
    """Return the number of each node's section, counted from the last, which is 0.

    Even sections are the backend's, and odd ones the host's. A node runs as late as it can, so that
    few values have to be kept between sections.
    """
    turns: dict[Node, int] = dict.fromkeys(program.nodes, 0)
    for node in reversed(program.nodes):
        turns[node] += turns[node] % 2 != needs_host(node)
        for operand in node.operands:
            turns[operand] = max(turns[operand], turns[node])
    for node in program.nodes:
        if node.op in ("pick", "pick_length"):
            turns[node] = turns[node.args[0]]
    return turns
