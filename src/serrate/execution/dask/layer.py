"""Jobs as layers of a dask graph, which are expanded into tasks only where they are scheduled.

A client thus sends a cluster one small object, and not a task for each partition.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property, partial
from typing import Any

from dask.highlevelgraph import HighLevelGraph, Layer
from dask.typing import Key

from serrate.execution.dask.handed_over import code_in_graphs, wrap_and_remember
from serrate.execution.dask.job import GraphNode, Job, bind, with_groups
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.planner import make_plan
from serrate.execution.plan.repeats import count_plans
from serrate.execution.settings import Settings
from serrate.ir.digest import digest_of
from serrate.ir.node import Node
from serrate.ir.program import walk
from serrate.ir.source_line import Lines


class JobLayer(Layer):
    """The tasks of some jobs."""

    def __init__(self, jobs: Sequence[Job], annotations: Mapping[str, Any] | None = None) -> None:
        super().__init__(annotations)
        self._jobs = jobs

    @property
    def jobs(self) -> Sequence[Job]:
        """The jobs."""
        return self._jobs

    @cached_property
    def tasks(self) -> Mapping[Key, GraphNode]:
        """The graph."""
        return {key: task for job in self.jobs for key, task in job.tasks().items()}

    def is_materialized(self) -> bool:
        return "tasks" in vars(self)

    def get_output_keys(self) -> Set[Key]:
        return {key for job in self.jobs for name in job.outputs for key in job.own_keys(name)}

    def __getitem__(self, key: Key) -> GraphNode:
        return self.tasks[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)

    def __reduce__(self) -> tuple[Any, ...]:
        return JobLayer, (self.jobs, self.annotations)


class PlanLayer(JobLayer):
    """The layer that a lazy object gives to `dask.compute`. It is planned only when first needed.

    Until then it can be merged with other such layers, so that all their outputs have one plan and
    share their reads. `serrate.execution.dask.shared_plan` arranges that.

    One that ``may_meet_others`` in a computation guards against that: see
    `serrate.execution.dask.handed_over`.
    """

    def __init__(
        self,
        name: str,
        outputs: Sequence[Node] | PartitionedOutput,
        settings: Settings,
        lines: Lines = 0,
        may_meet_others: bool = False,
    ) -> None:
        super().__init__(())
        self.name, self._settings, self._lines = name, settings, lines
        self._outputs, self._may_meet_others = {name: outputs}, may_meet_others
        self._absorbed_by: PlanLayer | None = None

    def as_graph(self) -> HighLevelGraph:
        """Return a graph of this layer alone."""
        return HighLevelGraph({self.name: self}, {self.name: set()})

    @property
    def merged(self) -> PlanLayer:
        """The layer that this one has been merged into, or else this one."""
        layer = self
        while layer._absorbed_by is not None:
            layer = layer._absorbed_by
        return layer

    def merge_with(self, other: PlanLayer) -> None:
        """Plan two layers as one, so that they share a read, unless either is planned already."""
        first, second = self.merged, other.merged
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
        nodes = [x.outputs if isinstance(x, PartitionedOutput) else x for x in groups.values()]
        outputs = [node for group in nodes for node in group]
        token = hashlib.blake2b(" ".join(groups).encode(), digest_size=16).hexdigest()
        code = set(count_plans(walk(outputs))) if self._may_meet_others else set()
        plan, sources = make_plan(outputs, self._lines, elsewhere=code & code_in_graphs(token))
        wrap = partial(wrap_and_remember, token, code) if code else LazyPickle
        sizes = {
            name: x if isinstance(x, PartitionedOutput) else len(x) for name, x in groups.items()
        }
        return with_groups([bind(plan, sources, {}, sizes, self._settings, token, wrap=wrap)])[0]

    @property
    def jobs(self) -> Sequence[Job]:
        return [self.job]

    def get_output_keys(self) -> Set[Key]:
        if "job" in vars(self):
            return super().get_output_keys()
        return {key for name, own in self._outputs.items() for key in output_keys(name, own)}

    def __reduce__(self) -> tuple[Any, ...]:
        if self._absorbed_by is not None:
            return getattr, (self.merged, "merged")
        return _planned, (self.name, self.job, self.annotations)


def output_keys(name: str, outputs: Sequence[Node] | PartitionedOutput) -> list[Key]:
    """Return the keys under which a layer gives some outputs."""
    if isinstance(outputs, PartitionedOutput):
        return [(name, k) for k in range(outputs.npartitions)]
    return [name]


def layer_name(outputs: Sequence[Node] | PartitionedOutput, settings: Settings) -> str:
    """Return the name of the layer that computes some outputs."""
    if isinstance(outputs, PartitionedOutput):
        return f"serrate-{digest_of(outputs.nodes, (settings, outputs.keys))}"
    return f"serrate-{digest_of(outputs, settings)}"


def partition_graph(
    output: PartitionedOutput, settings: Settings, collection: str = ""
) -> tuple[list[Key], Mapping[Key, GraphNode]]:
    """Return a key for each partition of an output, and a graph that computes each to a `Chunk`.

    ``collection`` is the kind of dask collection that the graph is for, if the user is to get it.
    """
    # dask may run one task for each kind of collection, so other kinds must count as other plans.
    name = layer_name(output, settings) + collection
    job = PlanLayer(name, output, settings, may_meet_others=bool(collection)).job
    graph = job.tasks()
    # Leave out the public keys: a merged layer may define the same ones, with other targets.
    own = job.own_keys(name)
    return list(own.values()), {key: task for key, task in graph.items() if key not in own}


def _planned(name: str, job: Job, annotations: Mapping[str, Any] | None) -> PlanLayer:
    layer = PlanLayer(name, (), job.settings)
    layer.job, layer.annotations, layer._outputs = job, annotations, dict.fromkeys(job.outputs, ())
    return layer
