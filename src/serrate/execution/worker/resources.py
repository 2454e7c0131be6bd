"""What a task can learn about the place where it runs."""

from __future__ import annotations

import dataclasses
import multiprocessing
import os
import sys
from typing import Any

from dask.system import CPU_COUNT

from serrate.backends.system_memory import system_memory
from serrate.execution.settings import Settings, configured_memory_limit

_MEMORY_SHARE = 4
"""Tiles get one part in this many of the memory. The rest is for chunks and results."""
_DEVICE_SHARE = 2
"""A device holds no chunks or results, so tiles get more of its memory."""


def worker_name() -> str:
    """Return the address of this dask worker, or else the id of this process."""
    worker = this_worker()
    return f"process {os.getpid()}" if worker is None else str(worker.address)


def own_settings(settings: Settings) -> Settings:
    """Return the client's settings, without its choice of GPU if this is a cluster's worker."""
    is_foreign = settings.device is not None and this_worker() is not None
    return dataclasses.replace(settings, device=None) if is_foreign else settings


def thread_count() -> int:
    """Return how many tasks may run here at once."""
    worker = this_worker()
    return int(CPU_COUNT if worker is None else worker.state.nthreads)


def share_of_work() -> float:
    """Return the fraction of a job's tasks that this process can expect to run."""
    if (worker := this_worker()) is None:
        return 1 if multiprocessing.parent_process() is None else 1 / CPU_COUNT
    from distributed.utils import sync

    threads = sync(worker.loop, worker.scheduler.ncores)
    return thread_count() / max(sum(threads.values()), thread_count())


def memory_limit(settings: Settings, alone: bool = False, device_memory: int | None = None) -> int:
    """Return the bytes that a task's intermediate buffers may take, on the host or on a device.

    The default is divided among the threads, unless the task is of a kind that runs ``alone``.
    """
    limit = settings.memory_limit or configured_memory_limit()
    if limit is not None:
        return limit
    if device_memory is not None:
        return device_memory // _DEVICE_SHARE // thread_count()
    return process_memory() // _MEMORY_SHARE // (1 if alone else thread_count())


def deferred_memory_limit(settings: Settings) -> int:
    """Return the bytes that one program may take, if its partition cannot be cut into tiles."""
    return settings.memory_limit or configured_memory_limit() or process_memory() // thread_count()


def process_memory() -> int:
    """Return the bytes that this process may hold: the worker's limit, or else the machine's."""
    worker = this_worker()
    return int((worker and worker.memory_manager.memory_limit) or system_memory())


def this_worker() -> Any:
    """Return the dask worker that this task runs on, or None."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None
