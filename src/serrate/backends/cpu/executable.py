"""A section as the CPU backend keeps it."""

from __future__ import annotations

from serrate.backends.base import RunOptions
from serrate.backends.cpu.engine import NativeEngine
from serrate.backends.cpu.step_table import StepTable
from serrate.backends.driver import Engine, Executable


class NativeCode(StepTable, Executable):
    """A compiled section, which an engine in each thread runs."""

    def start(self, options: RunOptions) -> Engine:
        return NativeEngine(self, options)
