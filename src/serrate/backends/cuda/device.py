"""Serrate's calls to CuPy's devices, streams and memory."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.host_memory import pooled
from serrate.backends.nplike import Buffer, Value
from serrate.backends.pieces import Pieces

ALIGNMENT = 256
MOST_PINNED = 256 << 20
"""The largest copy that goes through pinned memory, which CuPy never gives back to the system."""

_DRIVER_OUT_OF_MEMORY = 2


class _Thread(threading.local):
    def __init__(self) -> None:
        self.streams: dict[int, Any] = {}
        # Pinned memory that a copy may still be reading, by the stream that the copy is on.
        self.in_flight: dict[int, list[Any]] = {}


_thread = _Thread()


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


def current() -> int:
    """Return the number of this thread's device."""
    return int(library().cuda.runtime.getDevice())


@functools.cache
def properties(number: int) -> dict[str, Any]:
    """Return CUDA's description of a device."""
    return dict(library().cuda.runtime.getDeviceProperties(number))


def memory() -> int:
    """Return the bytes that CuPy may take on this thread's device, in all."""
    limit = library().get_default_memory_pool().get_limit()
    return int(limit or properties(current())["totalGlobalMem"])


def own_stream() -> Any:
    """Return this thread's stream, which is also a context manager.

    A thread keeps one stream for good, because CuPy pools freed memory by stream.
    """
    if (number := current()) not in _thread.streams:
        _thread.streams[number] = library().cuda.Stream(non_blocking=True)
    return _thread.streams[number]


@functools.cache
def _lasting_stream(number: int) -> Any:
    return library().cuda.Stream(non_blocking=True)


def upload_to_keep(buffers: Sequence[NDArray[Any]]) -> list[Buffer]:
    """Return host buffers on the device, ready for any thread to read.

    They are allocated on a stream of their own, and so from a separate pool. In a thread's pool,
    CuPy would split a tile's freed block for them, and could never give back the rest of it.
    """
    if not buffers:
        return []
    with _lasting_stream(current()):
        uploaded = upload(buffers)
        wait()
    return uploaded


def wait() -> None:
    """Return once the current stream has done all its work."""
    stream = library().cuda.get_current_stream()
    stream.synchronize()
    _thread.in_flight.pop(stream.ptr, None)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an error is a refusal of memory: CuPy's, RMM's, or the driver's own."""
    if isinstance(error, library().cuda.driver.CUDADriverError):
        return bool(error.status == _DRIVER_OUT_OF_MEMORY)
    return isinstance(error, MemoryError)


def is_on_device(value: object) -> bool:
    """Return whether a value is a CuPy array."""
    return isinstance(value, library().ndarray)


def empty(length: int, dtype: Any) -> Buffer:
    """Return an uninitialised buffer."""
    return library().empty(int(length), dtype)


def clear(buffer: Buffer, start: int, size: int) -> None:
    """Queue the zeroing of some of a buffer's bytes."""
    (buffer.data + start).memset_async(0, size)


def aligned(size: int) -> int:
    """Return a number of bytes, rounded up so that what follows them is aligned."""
    return -(-size // ALIGNMENT) * ALIGNMENT


def here(buffer: Buffer) -> Buffer:
    """Return a contiguous CuPy array on this thread's device, copying it if it is on another."""
    if buffer.device.id == current():
        return buffer
    # Streams of different devices know nothing of each other.
    buffer.device.synchronize()
    copy = empty(buffer.size, buffer.dtype)
    copy.data.copy_from_device_async(buffer.data, buffer.nbytes)
    wait()
    return copy


def upload(buffers: Sequence[NDArray[Any] | Pieces]) -> list[Buffer]:
    """Queue one copy that takes some host buffers to the device. Call `wait` before long."""
    starts = _starts(len(buffer) * buffer.dtype.itemsize for buffer in buffers)
    block = empty(starts[-1], np.uint8)
    staging = _pinned(starts[-1])
    for buffer, at in zip(buffers, starts, strict=False):
        for part in buffer.parts if isinstance(buffer, Pieces) else [buffer]:
            if staging is not None:
                staging[at : at + part.nbytes].view(part.dtype)[:] = part
            elif part.size:
                block[at : at + part.nbytes].view(part.dtype).set(np.ascontiguousarray(part))
            at += part.nbytes
    if staging is not None:
        block.data.copy_from_host_async(staging.ctypes.data, staging.size)
        stream = library().cuda.get_current_stream()
        _thread.in_flight.setdefault(stream.ptr, []).append(staging)
    cupy = library()
    pairs = zip(buffers, starts, strict=False)
    return [cupy.ndarray(len(each), each.dtype, block.data + at) for each, at in pairs]


def download(buffers: Sequence[Buffer]) -> list[NDArray[Any]]:
    """Return some buffers of this thread's device on the host, after one wait for them all."""
    starts = _starts(buffer.nbytes for buffer in buffers)
    if (staging := _pinned(starts[-1])) is None:
        return [x.get(out=pooled(x.size, x.dtype)) if x.size else x.get() for x in buffers]
    for buffer, at in zip(buffers, starts, strict=False):
        buffer.data.copy_to_host_async(staging.ctypes.data + at, buffer.nbytes)
    wait()
    pairs = zip(buffers, starts, strict=False)
    return [staging[at : at + each.nbytes].view(each.dtype).copy() for each, at in pairs]


def to_host(value: Value) -> Any:
    """Return a CuPy array, or `Pieces`, as a NumPy array, and anything else as it is."""
    if isinstance(value, Pieces):
        return value.joined()
    return value.get() if is_on_device(value) else value


def _starts(sizes: Iterable[int]) -> list[int]:
    """Return where each of some buffers goes in one block, and then the block's size."""
    starts = [0]
    for size in sizes:
        starts.append(starts[-1] + aligned(size))
    return starts


def _pinned(size: int) -> NDArray[np.uint8] | None:
    if not 0 < size <= MOST_PINNED:
        return None
    try:
        return np.frombuffer(library().cuda.alloc_pinned_memory(size), np.uint8, size)
    except library().cuda.runtime.CUDARuntimeError as error:
        if error.status != _DRIVER_OUT_OF_MEMORY:
            raise
        return None  # The system has no more to pin, and an ordinary copy is only slower.
