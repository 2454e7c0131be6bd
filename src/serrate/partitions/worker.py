"""What a task can learn about the place where it runs."""

from __future__ import annotations

import os
import sys
from typing import Any

from dask.system import CPU_COUNT

from serrate.backends.system_memory import system_memory
from serrate.partitions.settings import Settings, configured_memory_limit

_MEMORY_SHARE = 4
"""Tiles get one part in this many of the memory. The rest is for chunks and results."""


def worker_name() -> str:
    """Return the address of this dask worker, or else the id of this process."""
    worker = _worker()
    return f"process {os.getpid()}" if worker is None else str(worker.address)


def log_event(topic: str, message: object) -> None:
    """Tell the clients that subscribe to a topic, if this is a dask worker."""
    if (worker := _worker()) is not None:
        worker.log_event(topic, message)


def memory_limit(settings: Settings, alone: bool = False) -> int:
    """Return the bytes that a task's intermediate buffers may take.

    The default is divided among the threads, unless the task is of a kind that runs ``alone``.
    """
    limit = settings.memory_limit or configured_memory_limit()
    if limit is not None:
        return limit
    memory, threads = system_memory(), CPU_COUNT
    if (worker := _worker()) is not None:
        memory, threads = worker.memory_manager.memory_limit or memory, worker.state.nthreads
    return int(memory) // _MEMORY_SHARE // (1 if alone else int(threads))


def _worker() -> Any:
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None
