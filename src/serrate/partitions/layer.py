"""The one dask layer: some named groups of outputs, which are planned when dask needs the tasks."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

from dask.highlevelgraph import HighLevelGraph, Layer
from dask.typing import Key

from serrate.partitions.graph import GraphNode, Job, bind
from serrate.partitions.planner import make_plan
from serrate.partitions.settings import Settings
from serrate.program.node import Node


class PlanLayer(Layer):
    """A self-contained layer. It is planned on the client, and travels as a `Job`."""

    def __init__(self, name: str, outputs: Sequence[Node], settings: Settings) -> None:
        super().__init__()
        self.name, self._settings = name, settings
        self._outputs = {name: outputs}
        self._absorbed_by: PlanLayer | None = None

    def as_graph(self) -> HighLevelGraph:
        """Return a graph of this layer alone."""
        return HighLevelGraph({self.name: self}, {self.name: set()})

    @property
    def pooled(self) -> PlanLayer:
        """The layer that has taken on this one's outputs, or else this one."""
        layer = self
        while layer._absorbed_by is not None:
            layer = layer._absorbed_by
        return layer

    def pool_with(self, other: PlanLayer) -> None:
        """Plan two layers as one, so that they share a read, unless either is planned already."""
        first, second = self.pooled, other.pooled
        if first is second or "job" in vars(first) or "job" in vars(second):
            return
        if (first._settings, first.annotations) == (second._settings, second.annotations):
            if len(first._outputs) < len(second._outputs):
                first, second = second, first
            first._outputs.update(second._outputs)
            second._absorbed_by = first

    @cached_property
    def job(self) -> Job:
        """The plan, bound to its sources."""
        groups = dict(sorted(self._outputs.items()))
        plan, sources = make_plan([node for group in groups.values() for node in group])
        token = hashlib.blake2b(" ".join(groups).encode(), digest_size=16).hexdigest()
        sizes = {name: len(group) for name, group in groups.items()}
        return bind(plan, sources, {}, sizes, self._settings, token)

    @cached_property
    def _tasks(self) -> Mapping[Key, GraphNode]:
        return self.job.tasks()

    def is_materialized(self) -> bool:
        return "_tasks" in vars(self)

    def get_output_keys(self) -> Set[Key]:
        return set(self._outputs)

    def __getitem__(self, key: Key) -> GraphNode:
        return self._tasks[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._absorbed_by is not None:
            return getattr, (self.pooled, "pooled")
        return _planned, (self.name, self.job, self.annotations)


def _planned(name: str, job: Job, annotations: Mapping[str, Any] | None) -> PlanLayer:
    layer = PlanLayer(name, (), job.settings)
    layer.job, layer.annotations, layer._outputs = job, annotations, dict.fromkeys(job.outputs, ())
    return layer
