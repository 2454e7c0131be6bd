"""The NumPy backend."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Bindings, Run, RunOptions
from serrate.backends.cpu.executable import NativeCode
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.driver import CompiledRun, prepared
from serrate.backends.interpreter import InterpretedRun
from serrate.backends.nplike import Buffer
from serrate.ir.failure import TooLargeError
from serrate.ir.program import Program

COMPILE_ROWS = 200_000
"""Under ``compile="auto"``, a process compiles a program once it knows of this many of its rows."""
_LEAST_ROWS = 50_000
"""From this many on, it does so if interpreting them would take about as long as compiling."""
_ITEMS_TO_COMPILE = 1e7
"""That is the time of so many items, times the root of the number of nodes: kernels repeat."""
_SAMPLE_ROWS = 2048
_COMPILE_BYTES = 128 << 20
"""It also compiles once a tile needs this much memory: few rows can expand to a lot of work."""


class NumpyBackend(Backend):
    """Host memory."""

    name = "numpy"
    nplike = NUMPY

    def start(self, program: Program, options: RunOptions) -> Run:
        if options.compile == "never":
            return InterpretedRun(program, options)
        return _CompilingRun(program, options)

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        array: NDArray[Any] = buffer
        return array


class _CompilingRun(Run):
    """Interprets until compiling is worth it, then hands its totals to a fused run."""

    def __init__(self, program: Program, options: RunOptions) -> None:
        self._prepared, self._options = prepared(NativeCode, program), options
        self._rows_ahead = options.least_rows
        limit = (
            min(options.memory_limit, _COMPILE_BYTES) if options.may_split else options.memory_limit
        )
        self._run: Run = InterpretedRun(program, replace(options, memory_limit=limit))
        if options.compile == "always" or self._prepared.sections is not None:
            self._compile()
        self._consider(0)

    def tile_rows(self, available: int) -> int:
        self._consider(available)
        is_undecided = isinstance(self._run, InterpretedRun) and not self._prepared.rows_elsewhere
        if is_undecided and max(available, self._options.least_rows) >= _LEAST_ROWS:
            available = min(available, _SAMPLE_ROWS)
        return self._run.tile_rows(available)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        self._consider(rows)
        try:
            outputs = self._run.feed(bindings, rows)
        except TooLargeError as error:
            if not isinstance(self._run, InterpretedRun) or error.limit != _COMPILE_BYTES:
                raise
            outputs = None
        # Outside the except block, whose error holds on to the interpreter's buffers.
        if outputs is None:
            self._compile()
            return self._run.feed(bindings, rows)
        if isinstance(self._run, InterpretedRun):
            self._prepared.rows_elsewhere += rows
            self._prepared.items_interpreted += self._run.items
            self._rows_ahead -= rows
        return outputs

    def totals(self) -> list[NDArray[Any]]:
        return self._run.totals()

    def _consider(self, rows: int) -> None:
        if not isinstance(self._run, InterpretedRun):
            return
        known = self._prepared
        met = known.rows_elsewhere + max(rows, self._rows_ahead)
        items = known.items_interpreted / max(known.rows_elsewhere, 1) * met
        is_heavy = items >= _ITEMS_TO_COMPILE * math.sqrt(len(known.program.nodes))
        if met >= (_LEAST_ROWS if is_heavy else COMPILE_ROWS):
            self._compile()

    def _compile(self) -> None:
        self._run = CompiledRun(self._prepared, self._options, self._run.totals())
        self.compile_seconds = self._run.compile_seconds
