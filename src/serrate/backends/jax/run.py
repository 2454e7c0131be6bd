"""One task's pass over its tiles, on JAX."""

from __future__ import annotations

import functools
import threading
import time
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Bindings, Run, RunOptions
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.interpreter import interpret
from serrate.backends.jax.capacities import TILE_ROWS
from serrate.backends.jax.jitted import Jitted
from serrate.backends.jax.steps import split
from serrate.ir.failure import TooLargeError
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program


class _Prepared:
    """What a process remembers of a program."""

    def __init__(self, program: Program) -> None:
        self.steps, self.outputs = split(simplify(program))
        self.jitted = [None if step.on_host else Jitted(step.program) for step in self.steps]


_prepared = functools.lru_cache(maxsize=32)(_Prepared)
# Without it, threads that start together would each prepare, and then compile, their own.
_preparing = threading.Lock()


class JaxRun(Run):
    """Runs each step of a tile in turn. Values pass between steps on the host."""

    def __init__(self, program: Program, options: RunOptions) -> None:
        began = time.perf_counter()
        with _preparing:
            self._prepared = _prepared(program)
        self.compile_seconds = time.perf_counter() - began
        self._is_sum = [output.op == "accumulate" for output in program.outputs]
        self._memory_limit, self._rows = options.memory_limit, TILE_ROWS
        self._totals: list[NDArray[Any]] = []

    def tile_rows(self, available: int) -> int:
        return min(available, self._rows)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        try:
            outputs = list(zip(self._outputs(bindings, rows), self._is_sum, strict=True))
        except TooLargeError:
            self._rows = max(1, rows // 2)
            raise
        sums = [value for value, is_sum in outputs if is_sum]
        if self._totals:
            sums = [NUMPY.apply("add", x, x[0].dtype) for x in zip(self._totals, sums, strict=True)]
        self._totals = sums
        return [value for value, is_sum in outputs if not is_sum]

    def totals(self) -> list[NDArray[Any]]:
        return self._totals

    def _outputs(self, bindings: Bindings, rows: int) -> list[Any]:
        known = dict(bindings)
        for step, jitted in zip(self._prepared.steps, self._prepared.jitted, strict=True):
            if jitted is None:
                values = _run_on_host(step.program, known, self._memory_limit)
            else:
                values, seconds = jitted.run(known, rows, self._memory_limit)
                self.compile_seconds += seconds
            known.update(zip(step.results, values, strict=True))
        return [known[result] for result in self._prepared.outputs]


def _run_on_host(program: Program, bindings: Bindings, memory_limit: int) -> list[Any]:
    values = zip(program.outputs, interpret(program, bindings, memory_limit), strict=True)
    return [NUMPY.bincount(*value) if node.op == "accumulate" else value for node, value in values]
