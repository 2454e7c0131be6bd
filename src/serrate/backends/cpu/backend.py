"""The NumPy backend."""

from __future__ import annotations

import functools
import os
import threading
import time
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Bindings, Run, RunOptions
from serrate.backends.cpu.executable import Executable
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cpu.run import FusedRun
from serrate.backends.interpreter import InterpretedRun
from serrate.backends.nplike import Buffer
from serrate.ir.program import Program

COMPILE_ROWS = 50_000
"""Under ``compile="auto"``, a process compiles a program once it knows of this many of its rows."""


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


class _Prepared:
    """What a process remembers of a program."""

    def __init__(self, program: Program) -> None:
        self.interpreted_rows = 0
        self.executable: Executable | None = None
        self._program = program
        self._locks: dict[int, threading.Lock] = {}

    def compile(self) -> Executable:
        # A lock for each process: a forked child must not wait for a thread that it lacks.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self.executable is None:
                self.executable = Executable(self._program)
            return self.executable


_prepared = functools.lru_cache(maxsize=32)(_Prepared)


class _CompilingRun(Run):
    """Interprets until compiling is worth it, then hands its totals to a fused run."""

    def __init__(self, program: Program, options: RunOptions) -> None:
        self._prepared, self._options = _prepared(program), options
        self._run: Run = InterpretedRun(program, options)
        if options.compile == "always" or self._prepared.executable is not None:
            self._compile()
        self._consider(options.least_rows)

    def tile_rows(self, available: int) -> int:
        self._consider(available)
        return self._run.tile_rows(available)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        self._consider(rows)
        outputs = self._run.feed(bindings, rows)
        if isinstance(self._run, InterpretedRun):
            self._prepared.interpreted_rows += rows
        return outputs

    def totals(self) -> list[NDArray[Any]]:
        return self._run.totals()

    def _consider(self, rows: int) -> None:
        met = self._prepared.interpreted_rows + rows
        if met >= COMPILE_ROWS and isinstance(self._run, InterpretedRun):
            self._compile()

    def _compile(self) -> None:
        started = time.perf_counter()
        executable = self._prepared.compile()
        self.compile_seconds += time.perf_counter() - started
        self._run = FusedRun(executable, self._options, self._run.totals())
