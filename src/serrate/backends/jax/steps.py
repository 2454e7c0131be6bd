"""Cutting a program where it must leave JAX: at opaque calls, and at what JAX lacks."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from serrate.backends.jax.support import computes
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.program import Program, substitute

_LEAVES = ("input", "parameter", "constant")


@dataclass(frozen=True)
class Result:
    """The key under which one step leaves a value, and later steps bind it."""

    number: int


class Step(NamedTuple):
    """A program that runs in one place, and a key for each of its outputs."""

    program: Program
    on_host: bool
    results: tuple[Result, ...]


def needs_host(node: Node) -> bool:
    """Return whether a node runs in NumPy. Calls and picks do, because a call's dtype is object."""
    return not computes(_operation(node), [node.dtype, *(arg.dtype for arg in node.args)])


def _operation(node: Node) -> str:
    return str(node.params[0]) if node.op == "map" else node.op


def split(program: Program) -> tuple[list[Step], list[Result]]:
    """Return the fewest steps that compute a program, and the keys of its outputs."""
    # Even phases run in JAX, and odd ones on the host.
    phases: dict[Node, int] = {}
    for node in program.nodes:
        earliest = max((phases[operand] for operand in node.operands), default=0)
        phases[node] = earliest + (earliest % 2 != needs_host(node))
    numbers = {node: number for number, node in enumerate(program.nodes)}
    wanted: defaultdict[int, dict[Node, Result]] = defaultdict(dict)

    def result_of(node: Node) -> Result:
        return wanted[phases[node]].setdefault(node, Result(numbers[node]))

    def bound(node: Node, length: Node | None) -> Node:
        return build.node("input", (), (node.domain, result_of(node)), node.dtype, length)

    def step(phase: int) -> Step:
        def is_earlier(node: Node) -> bool:
            return phases[node] < phase and node.op not in _LEAVES

        part = substitute(list(wanted[phase]), is_earlier, bound)
        return Step(part, phase % 2 == 1, tuple(wanted[phase].values()))

    outputs = [result_of(output) for output in program.outputs]
    # Last step first, since each adds to what the earlier ones must leave.
    steps = [step(phase) for phase in range(max(wanted, default=0), -1, -1) if wanted[phase]]
    return steps[::-1], outputs
