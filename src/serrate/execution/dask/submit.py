"""Handing tasks to a dask scheduler. Every plan that Serrate itself submits goes through here."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask.base
import dask.local
import dask.threaded
from dask.highlevelgraph import HighLevelGraph
from dask.typing import Key

from serrate.execution.client import cluster_client
from serrate.execution.dask.job import Job, with_groups
from serrate.execution.dask.layer import JobLayer
from serrate.execution.dask.local import get_with_processes, get_with_threads
from serrate.execution.progress import expect_partitions
from serrate.execution.worker.resources import this_worker

_LOCAL_SCHEDULERS: dict[str, Callable[..., Any]] = {
    "sync": dask.local.get_sync,
    "synchronous": dask.local.get_sync,
    "single-threaded": dask.local.get_sync,
    "threads": get_with_threads,
    "threading": get_with_threads,
}


class Tasks:
    """Some keys of a graph, as a dask collection. It computes to a list of their values."""

    def __init__(self, graph: Mapping[Any, Any], keys: Sequence[Key]) -> None:
        self._name, self._graph, self._keys = f"serrate-{uuid.uuid4().hex}", graph, list(keys)

    @classmethod
    def of_jobs(cls, jobs: Sequence[Job]) -> Tasks:
        """Return the outputs of some jobs. Each computes to a `Delivered`."""
        if jobs:
            expect_partitions(jobs[0].settings.progress_topic, sum(job.partitions for job in jobs))
        return cls(JobLayer(with_groups(jobs)), [name for job in jobs for name in job.outputs])

    def compute(self, *others: Any, scheduler: Any = None, **options: Any) -> list[Any]:
        """Return the keys' values, then the results of any other collections."""
        if not others and (get := _local_scheduler(scheduler)) is not None:
            # Call the scheduler directly: dask's optimiser is slow, and gains nothing here.
            graph = self._graph.tasks if isinstance(self._graph, JobLayer) else self._graph
            return list(get(graph, self._keys, **options))
        are_jobs = isinstance(self._graph, JobLayer) and len(self._keys) > 1 and not others
        # Within a task, only dask's own way of waiting frees the worker's thread.
        if are_jobs and cluster_client(scheduler) is not None and this_worker() is None:
            return _one_by_one(self.persist(scheduler, **options))
        scheduler = interruptible(scheduler, [self, *others])
        values, *results = dask.base.compute(self, *others, scheduler=scheduler, **options)
        return [*values, *results]

    def persist(self, scheduler: Any = None, **options: Any) -> list[Any]:
        """Return the keys' values, or on a cluster their futures."""
        scheduler = interruptible(scheduler, [self])
        return list(dask.base.persist(self, traverse=False, scheduler=scheduler, **options)[0])

    def __dask_graph__(self) -> HighLevelGraph:
        return HighLevelGraph({self._name: self._graph}, {self._name: set()})

    def __dask_keys__(self) -> list[Key]:
        return self._keys

    def __dask_tokenize__(self) -> str:
        return self._name

    @staticmethod
    def __dask_optimize__(graph: Any, keys: Any, **_: Any) -> Any:
        return graph

    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return lambda graph: [graph[key] for key in self._keys], ()


def _one_by_one(futures: Sequence[Any]) -> list[Any]:
    """Fetch each result as it is ready. dask would first bring them all to one worker."""
    from distributed import as_completed

    values = {}
    try:
        for future in as_completed(futures, loop=futures[0].client.loop):
            values[future.key] = future.result()
            future.release()
    finally:
        for future in futures:
            future.release()
    return [values[future.key] for future in futures]


def interruptible(given: Any, collections: Sequence[Any]) -> Any:
    """Return the ``scheduler=`` to pass to dask, so that Ctrl-C need not wait for running tasks."""
    import dask.multiprocessing

    chosen = dask.base.get_scheduler(scheduler=given, collections=collections)
    own = {dask.threaded.get: get_with_threads, dask.multiprocessing.get: get_with_processes}
    return next((ours for theirs, ours in own.items() if chosen is theirs), given)


def _local_scheduler(given: object) -> Callable[..., Any] | None:
    """Return the scheduler that dask would choose, if it is surely one within this process.

    Asking dask would import `distributed`, only to look for a client.
    """
    name = dask.config.get("scheduler", None) if given is None else given
    if name is None and "distributed" not in sys.modules:
        name = "threads"
    return _LOCAL_SCHEDULERS.get(name) if isinstance(name, str) else None
