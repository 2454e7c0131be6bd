"""Every call that Serrate makes to CuPy's memory, compiler and streams."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cuda.kernels.kernel import BLOCK, OPTIONS, Kernel, module
from serrate.backends.nplike import Buffer, Value
from serrate.ir.functions import DType

_MAX_BLOCKS = 4096
"""Enough to fill any GPU. Kernels stride over the rest."""

_functions: dict[str, Any] = {}
_compiling = threading.Lock()


class Activity(threading.local):
    """What one thread has asked of its device so far.

    Attributes:
        launches: Kernels, and copies and fills within the device.
        synchronisations: Copies to the host, each of which waits for the stream.
    """

    launches = 0
    synchronisations = 0


activity = Activity()


class Slot(NamedTuple):
    """A scalar in device memory, at the start of a buffer of one word."""

    word: Buffer


@functools.cache
def library() -> Any:
    """Return the ``cupy`` module."""
    try:
        import cupy
    except ImportError as error:
        # CuPy wraps the cause in a page of advice.
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ImportError(
            f"CuPy cannot be imported: {cause}\n"
            "Install it with: pip install 'serrate[cuda12]' (or cuda13, to match the driver)"
        ) from error
    return cupy


def name() -> str:
    """Return the name and the number of this thread's device."""
    return _name(library().cuda.runtime.getDevice())


@functools.cache
def _name(number: int) -> str:
    return f"{library().cuda.runtime.getDeviceProperties(number)['name'].decode()} (cuda:{number})"


class _Streams(threading.local):
    def __init__(self) -> None:
        self.by_device: dict[int, Any] = {}


_streams = _Streams()


def own_stream() -> Any:
    """Return this thread's stream, as a context manager. It lasts, as CuPy pools memory by it."""
    cuda = library().cuda
    number = cuda.runtime.getDevice()
    if number not in _streams.by_device:
        _streams.by_device[number] = cuda.Stream(non_blocking=True)
    return _streams.by_device[number]


def empty(length: int, dtype: DType) -> Buffer:
    """Return a buffer that holds anything at all."""
    return library().empty(int(length), dtype)


def zeros(length: int, dtype: DType) -> Buffer:
    """Return a buffer of zeros."""
    activity.launches += 1
    return library().zeros(int(length), dtype)


def copy(buffer: Buffer) -> Buffer:
    """Return a copy of a buffer."""
    activity.launches += 1
    return buffer.copy()


def upload(array: NDArray[Any]) -> Buffer:
    """Return a host array as a buffer. CuPy stages it in pinned memory, and does not wait."""
    return library().asarray(np.ascontiguousarray(array))


def download(buffer: Buffer) -> NDArray[Any]:
    """Return a buffer on the host, once the current stream has made it."""
    activity.synchronisations += 1
    array: NDArray[Any] = buffer.get()
    return array


def load(kernels: Iterable[Kernel]) -> None:
    """Compile, as one module, those of some kernels that are new. CuPy caches it on disk."""
    with _compiling:
        new = sorted({kernel for kernel in kernels if kernel.name not in _functions})
        if new:
            compiled = library().RawModule(code=module(new), options=OPTIONS)
            compiled.compile()
            _functions.update({kernel.name: compiled.get_function(kernel.name) for kernel in new})


def blocks_for(threads: int) -> int:
    """Return the number of blocks in a launch."""
    return min(-(-int(threads) // BLOCK), _MAX_BLOCKS)


def launch(kernel: Kernel, threads: int, *arguments: Value) -> None:
    """Queue a kernel on the current stream.

    An argument is a contiguous buffer, a `Slot`, a NumPy scalar, an int, or None for no buffer.
    """
    if threads <= 0:
        return
    if kernel.name not in _functions:
        load([kernel])
    words = tuple([word for argument in arguments for word in _words(argument)])
    _functions[kernel.name]((blocks_for(threads),), (BLOCK,), words)
    activity.launches += 1


def _words(argument: Value) -> tuple[Any, np.int64]:
    if isinstance(argument, Slot):
        return argument.word, np.int64(1)
    if isinstance(argument, np.generic):
        return None, np.int64(int.from_bytes(argument.tobytes(), "little", signed=True))
    if argument is None or isinstance(argument, int):
        return None, np.int64(argument or 0)
    return argument, np.int64(argument.size)
