"""Estimating whether a GPU would make a program faster, without touching one.

The program is interpreted on a few rows, to learn how long its lists are and how many rows pass
its cuts. Those lengths give its work and the bytes that it moves, and the constants here turn both
into time. docs/gpu.md says which of them were measured.
"""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from serrate.backends.base import Bindings, Gain
from serrate.backends.cuda.support import needs_host
from serrate.backends.interpreter import interpret
from serrate.compiler.sections import split
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.node import Node
from serrate.ir.passes.estimate import ROWS, Estimates
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program

_SECONDS_A_COST = 0.07e-9
"""The CPU's time for a unit of `Estimates.cost`: the least among the benchmarks' programs."""
_SECONDS_A_BYTE = 0.5e-9
"""The time to read a byte from main memory, copy it to pinned memory, and send it."""
_CORES_A_DEVICE = 50
"""How many CPU cores a modest GPU is taken to be worth."""
_SECONDS_A_SECTION, _SECONDS_A_NODE = 1e-3, 1e-6
"""What a task spends on each section, and on the launches for its nodes."""
_COMPILING_A_NODE = 0.012
_STARTING = 2.0
"""To import CuPy and make a context. Every thread waits for that."""


def gain(
    program: Program, samples: Sequence[Bindings], rows: int, limit: int, threads: int
) -> Gain | None:
    """Return the estimate from samples of ``rows`` rows each, or None if one cannot be run."""
    program = simplify(program)
    lengths = _lengths_before_calls(program)
    try:
        measured = [interpret(Program(lengths), sample, limit) for sample in samples]
    except (CheckFailedError, TooLargeError):
        return None
    estimates = Estimates()
    for length, *values in zip(lengths, *measured, strict=True):
        if length.domain is not None:
            # The median, so that one very long list does not pass for a typical one.
            estimates.assume(length, int(statistics.median_low(values)) * ROWS / rows)

    def by_row(nodes: list[Node]) -> list[Node]:
        return [x for x in nodes if x.length is not None and x.length.domain is not None]

    on_host = {node for node in program.nodes if needs_host(node)}
    on_device = [node for node in program.nodes if node not in on_host]
    moved = {*program.select("input"), *program.outputs}
    moved.update(arg for node in on_device for arg in node.args if arg in on_host)
    moved.update(arg for node in on_host for arg in node.args if arg not in on_host)
    size = sum(estimates.length(x) * x.dtype.itemsize for x in by_row([*moved])) / ROWS
    saved = _SECONDS_A_COST * estimates.cost(on_device) / ROWS
    spent = _SECONDS_A_BYTE * size + saved * threads / _CORES_A_DEVICE
    sections = len(split(program, needs_host)[0])
    return Gain(saved, spent, _SECONDS_A_SECTION * sections + _SECONDS_A_NODE * len(on_device))


def setup_seconds(program: Program, threads: int, is_started: bool, is_compiled: bool) -> float:
    """Return the time, summed over threads, that must pass before a program's first tile."""
    compiling = 0 if is_compiled else _COMPILING_A_NODE * len(simplify(program).nodes)
    return compiling + (0 if is_started else _STARTING * threads)


def _lengths_before_calls(program: Program) -> list[Node]:
    """Return the lengths that can be found without calling a function, which may write files."""
    after_calls: set[Node] = set()
    for node in program.nodes:
        if node.op == "call" or not after_calls.isdisjoint(node.operands):
            after_calls.add(node)
    lengths = dict.fromkeys(node.length for node in program.nodes)
    return [length for length in lengths if length is not None and length not in after_calls]
