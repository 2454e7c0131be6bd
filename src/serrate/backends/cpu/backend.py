"""The NumPy backend."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Bindings, Run, RunOptions
from serrate.backends.cpu.executable import NativeCode
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cpu.payoff import Payoff, item_cost
from serrate.backends.driver import CompiledRun, prepared
from serrate.backends.interpreter import InterpretedRun
from serrate.backends.nplike import Buffer
from serrate.ir.failure import TooLargeError
from serrate.ir.program import Program

_SAMPLE_ROWS = 2048
"""The first tile is this short, since it shows how much work a row is."""
_COMPILE_BYTES = 128 << 20
"""A tile that needs this much memory is compiled: few rows can expand to a lot of work."""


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
        self._rows_ahead = options.likely_rows
        limit = (
            min(options.memory_limit, _COMPILE_BYTES) if options.may_split else options.memory_limit
        )
        self._run: Run = InterpretedRun(program, replace(options, memory_limit=limit), item_cost)
        if options.compile == "always" or self._prepared.sections is not None:
            self._compile()
        self._consider(0)

    def tile_rows(self, available: int) -> int:
        self._consider(available)
        if isinstance(self._run, InterpretedRun) and not self._payoff.rows:
            available = min(available, _SAMPLE_ROWS) if available > 8 * _SAMPLE_ROWS else available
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
            self._payoff.record(rows, self._run.cost)
            self._rows_ahead -= rows
        return outputs

    def totals(self) -> list[NDArray[Any]]:
        return self._run.totals()

    @property
    def _payoff(self) -> Payoff:
        payoff: Payoff = self._prepared.payoff or Payoff(self._prepared.program)
        self._prepared.payoff = payoff
        return payoff

    def _consider(self, rows: int) -> None:
        is_interpreted = isinstance(self._run, InterpretedRun)
        if is_interpreted and self._payoff.is_worth_compiling(max(rows, self._rows_ahead)):
            self._compile()

    def _compile(self) -> None:
        self._run = CompiledRun(self._prepared, self._options, self._run.totals())
        self.compile_seconds = self._run.compile_seconds
