"""Finding out whether there is a GPU to use, and starting runs on it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from serrate.backends.base import Bindings, DeviceBackend, Gain, Kept, Run, RunOptions
from serrate.backends.cuda import device, presence
from serrate.backends.cuda.executable import DeviceCode
from serrate.backends.cuda.gain import gain, setup_seconds
from serrate.backends.cuda.nplike import CUPY
from serrate.backends.cuda.resident import Resident
from serrate.backends.driver import CompiledRun, prepared
from serrate.backends.nplike import Buffer
from serrate.ir.program import Program


class CupyBackend(DeviceBackend):
    """The memory of CuPy's current device."""

    name = "cupy"
    nplike = CUPY
    tile_bytes = device.MOST_PINNED * 3 // 4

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
            _run_a_kernel(device.current())
        except Exception as error:  # What a missing or mismatched CUDA library raises varies.
            cause = str(error).partition("\n")[0]
            return (
                f"CuPy cannot run a kernel: {type(error).__name__}: {cause}\n"
                "Install serrate[cuda12] or serrate[cuda13], whichever matches the driver."
            )
        try:
            # After some errors, every later call in the process fails too. An idle stream is
            # done unless that has happened.
            if not (stream := device.own_stream()).done:
                stream.synchronize()
        except RuntimeError as error:
            return f"the GPU has stopped working in this process: {error}\nRestart the worker."
        return None

    def hardware_present(self) -> bool:
        return presence.is_present()

    def device(self) -> str:
        number = device.current()
        return f"{device.properties(number)['name'].decode()} (cuda:{number})"

    def chosen_device(self) -> int | None:
        # A client may have CuPy and no driver, and another thread may still be importing it.
        with contextlib.suppress(RuntimeError, AttributeError):
            return device.current() or None
        return None

    def using(self, number: int) -> contextlib.AbstractContextManager[Any]:
        chosen: contextlib.AbstractContextManager[Any] = device.library().cuda.Device(number)
        return chosen

    def memory(self) -> int:
        return device.memory()

    def gain(
        self, program: Program, samples: Sequence[Bindings], rows: int, limit: int, threads: int
    ) -> Gain | None:
        return gain(program, samples, rows, limit, threads)

    def setup_seconds(self, program: Program, threads: int) -> float:
        is_started = _run_a_kernel.cache_info().currsize > 0
        is_compiled = prepared(DeviceCode, program).sections is not None
        return setup_seconds(program, threads, is_started, is_compiled)

    def passed_over(self, program: Program, rows: int) -> int:
        remembered = prepared(DeviceCode, program)
        remembered.rows_elsewhere += rows
        return remembered.rows_elsewhere

    def keep(self, arrays: Mapping[Any, NDArray[Any]]) -> Kept:
        return Resident(arrays)

    def start(self, program: Program, options: RunOptions) -> Run:
        return CompiledRun(prepared(DeviceCode, program), options)

    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        array: NDArray[Any] = device.to_host(buffer)
        return array

    def from_array(self, array: Any) -> Buffer:
        # Kernels ignore strides. Any copy is made where the array is.
        with array.device:
            return device.library().ascontiguousarray(array).reshape(-1)

    def to_array(self, buffer: Buffer, shape: tuple[int, ...]) -> Any:
        if not device.is_on_device(buffer):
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
def _run_a_kernel(number: int) -> None:
    """Only success is remembered, since a device that is full or busy may recover."""
    device.to_host(CUPY.arange(1))
