"""The one dask layer: some named groups of outputs, which are planned when dask needs the tasks."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

from dask.highlevelgraph import HighLevelGraph, Layer
from dask.typing import Key

from serrate.execution.dask.job import GraphNode, Job, bind
from serrate.execution.dask.partitioned_output import Shards
from serrate.execution.fingerprint import fingerprint
from serrate.execution.plan.planner import make_plan
from serrate.execution.settings import Settings
from serrate.ir.node import Node


class PlanLayer(Layer):
    """A self-contained layer. It is planned on the client, and travels as a `Job`."""

    def __init__(self, name: str, outputs: Sequence[Node] | Shards, settings: Settings) -> None:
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
        nodes = [x.outputs if isinstance(x, Shards) else x for x in groups.values()]
        plan, sources = make_plan([node for group in nodes for node in group])
        token = hashlib.blake2b(" ".join(groups).encode(), digest_size=16).hexdigest()
        sizes = {name: x if isinstance(x, Shards) else len(x) for name, x in groups.items()}
        return bind(plan, sources, {}, sizes, self._settings, token)

    @cached_property
    def _tasks(self) -> Mapping[Key, GraphNode]:
        return self.job.tasks()

    def is_materialized(self) -> bool:
        return "_tasks" in vars(self)

    def get_output_keys(self) -> Set[Key]:
        if "job" in vars(self):
            return {key for name in self.job.outputs for key in self.job.own_keys(name)}
        return {key for name, own in self._outputs.items() for key in output_keys(name, own)}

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


def output_keys(name: str, outputs: Sequence[Node] | Shards) -> list[Key]:
    """Return the keys under which a layer gives some outputs."""
    if isinstance(outputs, Shards):
        return [(name, k) for k in range(outputs.npartitions)]
    return [name]


def layer_name(outputs: Sequence[Node] | Shards, settings: Settings) -> str:
    """Return the name of the layer that computes some outputs."""
    if isinstance(outputs, Shards):
        return f"serrate-{fingerprint(outputs.nodes, (settings, outputs.keys))}"
    return f"serrate-{fingerprint(outputs, settings)}"


def shard_graph(shards: Shards, settings: Settings) -> tuple[list[Key], Mapping[Key, GraphNode]]:
    """Return a key for each partition of some rows, and tasks that make it a `Chunk`."""
    name = layer_name(shards, settings)
    job = PlanLayer(name, shards, settings).job
    graph = job.tasks()
    # Without the aliases, whose targets would clash with those of a pooled layer.
    own = job.own_keys(name)
    return list(own.values()), {key: task for key, task in graph.items() if key not in own}


def _planned(name: str, job: Job, annotations: Mapping[str, Any] | None) -> PlanLayer:
    layer = PlanLayer(name, (), job.settings)
    layer.job, layer.annotations, layer._outputs = job, annotations, dict.fromkeys(job.outputs, ())
    return layer
