"""Fitting the memory that dask uses to send pieces between workers to the size of those workers.

dask's defaults are the same for any worker, and none of this memory can be spilled. A gibibyte of
pieces may wait to be sent. Each of ten senders also keeps its last message, and so the partition
that it was cut from, until it is given another.
"""

from __future__ import annotations

import contextlib
from typing import Any

import dask.config

from serrate.execution.worker.resources import this_worker

_PLUGIN = "serrate-sending"
_SENDERS = "distributed.p2p.comm.concurrency"
_MEMORY_PER_SENDER, _FEWEST_SENDERS = 512 << 20, 2
_UNSENT_SHARE = 1 / 32


def limit_sending() -> None:
    """From a task, lower the limits on every worker of its cluster, and on any that joins later.

    A task could not do it for its own worker alone. One that replaces a lost worker may be sent
    pieces, and so start its senders, before it has run any task.
    """
    worker = this_worker()
    if worker is None or _PLUGIN in worker.plugins:
        return
    from distributed import WorkerPlugin
    from distributed.protocol.pickle import dumps
    from distributed.utils import sync

    # A local class is pickled whole, so a worker without Serrate can still join the cluster.
    class Limits(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            if not (memory := worker.memory_manager.memory_limit):
                return
            senders = max(_FEWEST_SENDERS, memory // _MEMORY_PER_SENDER)
            dask.config.set({_SENDERS: min(dask.config.get(_SENDERS), senders)})
            # dask reads ``distributed.p2p.comm.buffer`` only once, as the worker starts.
            if unsent := getattr(worker.plugins.get("shuffle"), "memory_limiter_comms", None):
                unsent.limit = min(unsent.limit, int(memory * _UNSENT_SHARE))

    Limits().setup(worker)
    register = worker.scheduler.register_worker_plugin
    # The scheduler keeps the plugin even if a worker is lost while it is handed out.
    with contextlib.suppress(OSError):
        sync(worker.loop, register, plugin=dumps(Limits()), name=_PLUGIN, idempotent=True)
