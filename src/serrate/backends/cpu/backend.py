"""The NumPy backend."""

from __future__ import annotations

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

COMPILE_ROWS = 50_000
"""Under ``compile="auto"``, a process compiles a program once it knows of this many of its rows."""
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
        limit = (
            min(options.memory_limit, _COMPILE_BYTES) if options.may_split else options.memory_limit
        )
        self._run: Run = InterpretedRun(program, replace(options, memory_limit=limit))
        if options.compile == "always" or self._prepared.sections is not None:
            self._compile()
        self._consider(options.least_rows)

    def tile_rows(self, available: int) -> int:
        self._consider(available)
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
        return outputs

    def totals(self) -> list[NDArray[Any]]:
        return self._run.totals()

    def _consider(self, rows: int) -> None:
        met = self._prepared.rows_elsewhere + rows
        if met >= COMPILE_ROWS and isinstance(self._run, InterpretedRun):
            self._compile()

    def _compile(self) -> None:
        self._run = CompiledRun(self._prepared, self._options, self._run.totals())
        self.compile_seconds = self._run.compile_seconds
