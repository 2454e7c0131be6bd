"""The NumPy backend."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.interpreter import InterpretedRun
from serrate.nplikes.base import Buffer
from serrate.nplikes.numpy import NUMPY
from serrate.program.program import Program


class NumpyBackend(Backend):
    """Host memory."""

    name = "numpy"
    nplike = NUMPY

    def start(self, program: Program, options: RunOptions) -> Run:
        return InterpretedRun(program, options)

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        array: NDArray[Any] = buffer
        return array
