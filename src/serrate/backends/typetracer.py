"""The backend of lazy arrays, which hold no data."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.nplikes.base import Buffer
from serrate.nplikes.typetracer import TYPETRACER
from serrate.program.program import Program


class TypeTracerBackend(Backend):
    """Records programs, and runs none."""

    name = "typetracer"
    nplike = TYPETRACER

    def problem(self) -> str:
        return 'it only records programs\nChoose one that runs them, such as "numpy".'

    def start(self, program: Program, options: RunOptions) -> Run:
        raise TypeError(f"the typetracer backend cannot run: {self.problem()}")

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        raise TypeError("a lazy array has no data to move\nCall its compute() first.")
