"""Refusing work that would take a process over its memory, before that memory is allocated.

dask kills a worker that nears its limit, and then runs the same task on another, so the user learns
nothing. Tiles have a limit of their own, and are halved to fit it. Everything else that grows with
the data, such as the rows of a result, asks here first. The answer comes from the memory that the
process really holds, so work is refused only if there is no room for it even after spilling.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import sys
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from dask.utils import format_bytes

from serrate.execution.worker.resources import process_memory, this_worker

SMALL = 4 << 20
"""So few bytes are not worth a check: the memory that is left unused has room for them."""

_SPILL_SHARE, _MOST_SHARE = 0.6, 0.8
"""By default, dask spills down to the first of these shares of a worker's memory. At the second it
pauses the worker, which then stays paused if it has nothing to spill."""

_lock = threading.RLock()
_promised = 0


class Purpose(NamedTuple):
    """What some memory is wanted for, and what the user can change if there is too little."""

    what: str
    remedy: str


PARTITION = Purpose(
    "holding one partition's rows",
    "Make the partitions smaller with the reader's rows_per_partition=, or select fewer fields.",
)
ALL_ROWS = Purpose(
    "bringing the results of all partitions into one task",
    "Select fewer rows or fields before computing or sorting them, or write them to files with "
    "sr.to_parquet.",
)
JOINED = Purpose(
    "joining partitions",
    "Ask repartition for more partitions, or select fewer fields before it.",
)
BINS = Purpose("holding the histograms", "Use fewer bins, or compute fewer histograms at once.")


def require_room(size: int, purpose: Purpose, line: object = None) -> None:
    """Raise `MemoryError` unless this process can take ``size`` more bytes."""
    with room_for(size, purpose, line):
        pass


@contextlib.contextmanager
def room_for(size: int, purpose: Purpose, line: object = None) -> Iterator[None]:
    """Like `require_room`, and keep other threads from counting on that room within the block."""
    global _promised
    if size < SMALL:
        yield
        return
    with _lock:
        make_room(size + _promised)
        if _spare() < size:
            gc.collect()
            _release_unused()
        if (spare := _spare()) < size:
            raise _no_room(size, spare, purpose, line)
        _promised += size
    try:
        yield
    finally:
        with _lock:
            _promised -= size


class Growing:
    """Watches pieces that are collected one by one, and will be copied when they are joined."""

    def __init__(self, purpose: Purpose) -> None:
        self._purpose, self._size, self._checked = purpose, 0, 0

    def add(self, size: int) -> None:
        """Count another piece, and raise `MemoryError` as soon as the copy could not fit."""
        self._size += size
        if self._size - self._checked >= SMALL:
            self._checked = self._size
            require_room(self._size, self._purpose)


def require_room_to_reload(size: int) -> None:
    """Refuse a partition's result that a worker could not load from disk beside another like it."""
    if this_worker() is not None:
        require_room(2 * size, PARTITION)


def expect_more_like(size: int) -> None:
    """Make room for dask to load another result of this size, which it may do at any moment."""
    # It holds the bytes from disk, their decompressed copy, and a writable copy of that.
    make_room(3 * size)


def make_room(size: int) -> None:
    """Move a worker's results to disk, as far as it takes to have room for ``size`` more bytes.

    dask spills too, but only some time after the memory has been allocated.
    """
    if size < SMALL or (worker := this_worker()) is None:
        return
    while _resident() + size > process_memory() * _SPILL_SHARE:
        if not _spill_one(worker):
            return


def _spare() -> int:
    return max(int(process_memory() * _MOST_SHARE) - _resident() - _promised, 0)


def _release_unused() -> None:
    """Have the allocators give back the freed memory that they keep for later."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _spill_one(worker: Any) -> bool:
    """Have a worker move one of its results to disk, and return whether it had any to move."""
    from distributed.utils import sync

    async def evict() -> bool:
        return bool(getattr(worker.data, "fast", None) and worker.data.evict() != -1)

    return bool(sync(worker.loop, evict))


def _resident() -> int:
    # Slow to import, and small computations never get here.
    import psutil

    return int(psutil.Process().memory_info().rss)


def _no_room(size: int, spare: int, purpose: Purpose, line: object) -> MemoryError:
    who, more = "this process", "Or use a machine with more memory."
    if this_worker() is not None:
        who, more = "the worker", "Or give each worker more memory."
    cause = (
        f"{purpose.what} needs at least {format_bytes(size)} more, but {who} can spare "
        f"{format_bytes(spare)} of its {format_bytes(process_memory())}"
    )
    return MemoryError(
        "\n".join([cause, *([f"  {line}"] if line else []), f"{purpose.remedy} {more}"])
    )
