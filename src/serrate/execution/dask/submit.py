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

from serrate.execution.dask.job import Job
from serrate.execution.dask.layer import JobLayer
from serrate.execution.progress import expect_partitions

_LOCAL_SCHEDULERS = {
    **dict.fromkeys(["sync", "synchronous", "single-threaded"], dask.local.get_sync),
    **dict.fromkeys(["threads", "threading"], dask.threaded.get),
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
        return cls(JobLayer(jobs), [name for job in jobs for name in job.outputs])

    def compute(self, *others: Any, scheduler: Any = None, **options: Any) -> list[Any]:
        """Return the keys' values, then the results of any other collections."""
        if not others and (get := _local_scheduler(scheduler)) is not None:
            # Call the scheduler directly: dask's optimiser is slow, and gains nothing here.
            graph = self._graph.tasks if isinstance(self._graph, JobLayer) else self._graph
            return list(get(graph, self._keys, **options))
        values, *results = dask.base.compute(self, *others, scheduler=scheduler, **options)
        return [*values, *results]

    def persist(self, **options: Any) -> list[Any]:
        """Return the keys' values, or on a cluster their futures."""
        return list(dask.base.persist(self, traverse=False, **options)[0])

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


def _local_scheduler(given: object) -> Callable[..., Any] | None:
    """Return the scheduler that dask would choose, if it is surely one within this process.

    Asking dask would import `distributed`, only to look for a client.
    """
    name = dask.config.get("scheduler", None) if given is None else given
    if name is None and "distributed" not in sys.modules:
        name = "threads"
    return _LOCAL_SCHEDULERS.get(name) if isinstance(name, str) else None
