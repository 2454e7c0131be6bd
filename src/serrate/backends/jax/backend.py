"""Finding out whether JAX can be used, and starting runs on it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.driver import CompiledRun, prepared
from serrate.backends.jax.jitted import Jitted
from serrate.backends.jax.nplike import JAX, reshaped
from serrate.backends.jax.support import holds, library
from serrate.backends.nplike import Buffer
from serrate.ir.program import Program


class JaxBackend(Backend):
    """JAX's default device. Every stage is compiled, whatever the ``compile`` option says."""

    name = "jax"
    nplike = JAX

    def problem(self) -> str | None:
        try:
            library()
        except (ImportError, RuntimeError) as error:
            return str(error)
        return None

    def device(self) -> str:
        (device,) = library().device_put(np.False_).devices()
        return "cpu" if device.platform == "cpu" else f"{device} ({device.device_kind})"

    def start(self, program: Program, options: RunOptions) -> Run:
        return CompiledRun(prepared(Jitted, program), options)

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        return np.asarray(buffer)

    def from_array(self, array: Any) -> Buffer:
        return reshaped(array, (-1,))

    def to_array(self, buffer: Buffer, shape: tuple[int, ...]) -> Any:
        if not holds(buffer.dtype):
            raise TypeError(f"JAX has no arrays of {buffer.dtype}\nUse sr.to_numpy instead.")
        return reshaped(buffer, shape)
