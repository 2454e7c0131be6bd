"""One task's pass over its tiles, on its thread's own stream."""

from __future__ import annotations

import functools
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, Run, RunOptions
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cuda import device, primitives
from serrate.backends.cuda.executable import Executable
from serrate.backends.cuda.kernels.loops import render_loop
from serrate.backends.cuda.order import is_bound, is_scalar_arithmetic, runs_on_host
from serrate.backends.cuda.values import Values
from serrate.backends.interpreter import evaluate_node
from serrate.backends.nplike import Buffer
from serrate.compiler.loop import Loop
from serrate.compiler.schedule import Step
from serrate.ir.failure import CheckFailedError
from serrate.ir.functions import INDEX, evaluate
from serrate.ir.node import Node
from serrate.ir.program import Program

_MAX_ROWS = 1 << 22
"""A launch costs the same for few rows as for many, so tiles are as long as will fit."""

_executable = functools.lru_cache(maxsize=32)(Executable)


class CupyRun(Run):
    """A tile adds to a copy of the totals, which takes their place only if the tile succeeds."""

    def __init__(self, program: Program, options: RunOptions) -> None:
        began = time.perf_counter()
        self._executable = _executable(program)
        device.load(self._executable.kernels)
        self.compile_seconds = time.perf_counter() - began
        self._memory_limit, self._rows = options.memory_limit, _MAX_ROWS
        self._device_totals: Buffer = None
        self._host_totals: dict[Node, NDArray[Any]] = {}

    def tile_rows(self, available: int) -> int:
        return min(available, self._rows)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        values = Values(self._executable, bindings, self._memory_limit)
        with device.own_stream():
            try:
                return self._run_tile(values)
            except CheckFailedError:
                values.fetch()  # Damaged data may be what made the check fail.
                raise
            except MemoryError as error:
                values.fetch()  # A failed check may be what made a length absurd.
                self._rows = max(1, rows // 2)
                raise values.too_large(error) from None
            finally:
                values.clear()

    def totals(self) -> list[NDArray[Any]]:
        found = dict(self._host_totals)
        if self._executable.bins:
            with device.own_stream():
                words = device.download(self._device_totals)
            found |= {x: words[bins].view(x.dtype) for x, bins in self._executable.bins.items()}
        return [found[node] for node in self._executable.outputs if node.op == "accumulate"]

    def _run_tile(self, values: Values) -> list[Any]:
        executable, totals = self._executable, self._device_totals
        if executable.bins:
            size = executable.bin_count
            totals = device.zeros(size, INDEX) if totals is None else device.copy(totals)
        for step in executable.steps:
            bins = executable.bins.get(step.nodes[-1])
            _run_step(step, values, None if bins is None else totals[bins])
            values.free(step.frees)
        values.fetch()
        outputs = {x: values.on_host(x) for x in executable.outputs if x not in executable.bins}
        sums = {node: value for node, value in outputs.items() if node.op == "accumulate"}
        for node, total in self._host_totals.items():
            sums[node] = evaluate("add", [total, sums[node]], node.dtype)
        self._device_totals, self._host_totals = totals, sums
        return [outputs[node] for node in executable.outputs if node.op != "accumulate"]


def _run_step(step: Step, values: Values, sums: Buffer | None) -> None:
    if is_bound(step):
        return
    node, length = step.nodes[-1], 1 if step.length is None else values.length(step.length)
    if step.loop is not None:
        _run_loop(step, step.loop, values, length)
    elif runs_on_host(step):
        _run_on_host(step, values, length)
    elif node.op in ("bincount", "accumulate"):
        index, weights, count = step.reads
        values.admit(node, values.length(count))  # So that an absurd loop over scalars fails.
        sums = values.output(node, length, zeroed=True) if sums is None else sums
        operands = [values.argument(index), values.argument(weights)]
        primitives.add_at(sums, operands, weights.dtype, values.length(count))
    else:
        arguments = [values.argument(read) for read in step.reads]
        getattr(primitives, node.op)(values.output(node, length), *arguments, *node.params)


def _run_loop(step: Step, loop: Loop, values: Values, length: int) -> None:
    if is_scalar_arithmetic(step) and all(read in values.host for read in step.reads):
        results = _evaluate_scalars(loop, [values.host[read] for read in step.reads])
        for node, result in zip(step.writes, results, strict=True):
            values.put(node, result)
        return
    flag = None
    if step.nodes[-1].op == "check":
        values.admit(step.nodes[-1], length)  # So that an absurd loop that stores nothing fails.
        flag = values.flag()
    reads = [values.argument(read) for read in step.reads]
    writes = [values.output(node, length) for node in step.writes]
    device.launch(render_loop(loop), length, *reads, *writes, length, flag)


def _evaluate_scalars(loop: Loop, arguments: list[Any]) -> list[Any]:
    """Return what a loop that touches no buffer stores."""
    results: list[Any] = []
    for op, dtype, places, detail in loop.body:
        operands = [results[place] for place in places]
        match op:
            case "scalar":
                results.append(arguments[detail])
            case "literal":
                results.append(dtype.type(detail))
            case "map":
                results.append(evaluate(detail, operands, dtype))
            case "require" if not operands[0]:
                raise CheckFailedError
            case _:
                results.append(operands[0])
    return [result for result, x in zip(results, loop.body, strict=True) if x.op == "store"]


def _run_on_host(step: Step, values: Values, length: int) -> None:
    (node,) = step.nodes
    values.fetch()  # A user's function must not see data that has failed a check.
    values.admit(node, length * node.dtype.itemsize)
    args = [values.on_host(read) for read in step.reads]
    if node.op in ("bincount", "accumulate"):
        index, weights, count = args
        result = NUMPY.bincount(
            np.broadcast_to(index, count), np.broadcast_to(weights, count), length
        )
    else:
        result = evaluate_node(NUMPY, node, args, None if step.length is None else length)
    values.put(node, result)
