"""Many bound plans as one dask collection, whose tasks are spelled out where they are scheduled."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import dask.threaded
from dask.highlevelgraph import HighLevelGraph, Layer
from dask.typing import Key

from serrate.execution.dask.job import GraphNode, Job
from serrate.execution.dask.shared_plan import Optimiser


class Jobs:
    """Computes to the one output of each job: its values, and its report."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._name, self._jobs = f"serrate-batch-{uuid.uuid4().hex}", jobs

    def __dask_graph__(self) -> HighLevelGraph:
        return HighLevelGraph({self._name: _JobsLayer(self._jobs)}, {self._name: set()})

    def __dask_keys__(self) -> list[str]:
        return [name for job in self._jobs for name in job.outputs]

    def __dask_tokenize__(self) -> str:
        return self._name

    __dask_optimize__ = property(lambda self: Optimiser(None))
    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return list, ()


class _JobsLayer(Layer):
    def __init__(self, jobs: Sequence[Job], annotations: Mapping[str, Any] | None = None) -> None:
        super().__init__(annotations)
        self._jobs = jobs

    @cached_property
    def _tasks(self) -> Mapping[Key, GraphNode]:
        return {key: task for job in self._jobs for key, task in job.tasks().items()}

    def is_materialized(self) -> bool:
        return "_tasks" in vars(self)

    def get_output_keys(self) -> Set[Key]:
        return {name for job in self._jobs for name in job.outputs}

    def __getitem__(self, key: Key) -> GraphNode:
        return self._tasks[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __reduce__(self) -> tuple[Any, ...]:
        return _JobsLayer, (self._jobs, self.annotations)
