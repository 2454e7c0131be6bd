"""Finding out whether there is a GPU to use, and starting runs on it."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.cuda import device
from serrate.backends.cuda.nplike import CUPY, to_host
from serrate.backends.cuda.run import CupyRun
from serrate.backends.nplike import Buffer
from serrate.ir.program import Program


class CupyBackend(Backend):
    """The memory of CuPy's current device."""

    name = "cupy"
    nplike = CUPY
    reads_ahead = True

    def problem(self) -> str | None:
        if (problem := _import_problem()) is not None:
            return problem
        try:
            device.library().cuda.runtime.getDeviceCount()
        except RuntimeError as error:
            return (
                f"CuPy finds no GPU: {error}\n"
                "Check the NVIDIA driver with nvidia-smi, and check CUDA_VISIBLE_DEVICES."
            )
        try:
            _run_a_kernel()
        except Exception as error:  # What a missing or mismatched CUDA library raises varies.
            cause = str(error).partition("\n")[0]
            return (
                f"CuPy cannot run a kernel: {type(error).__name__}: {cause}\n"
                "Install serrate[cuda12] or serrate[cuda13], whichever matches the driver."
            )
        return None

    def hardware_present(self) -> bool:
        return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and _has_device_file()

    def device(self) -> str:
        return device.name()

    def start(self, program: Program, options: RunOptions) -> Run:
        return CupyRun(program, options)

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        array: NDArray[Any] = to_host(buffer)
        return array

    def from_array(self, array: Any) -> Buffer:
        # Kernels ignore strides.
        return device.library().ascontiguousarray(array).reshape(-1)

    def to_array(self, buffer: Buffer, shape: tuple[int, ...]) -> Any:
        if not isinstance(buffer, device.library().ndarray):
            raise TypeError(f"CuPy has no arrays of {buffer.dtype}\nUse sr.to_numpy instead.")
        return buffer.reshape(shape)


@functools.cache
def _import_problem() -> str | None:
    try:
        device.library()
    except ImportError as error:
        return str(error)
    return None


@functools.cache
def _run_a_kernel() -> None:
    """Only success is remembered, since a device that is full or busy may recover."""
    to_host(CUPY.arange(1))


@functools.cache
def _has_device_file() -> bool:
    return any(Path("/dev").glob("nvidia[0-9]*"))
