"""Outputs that stay partitioned, as `persist` and `repartition` need them.

An ordinary output is concatenated over all partitions and delivered under one dask key. A
partitioned output is planned in the same way, but has a key for each partition, whose task takes
the buffers straight from that partition's own result.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from serrate.backends.tracer import TYPETRACER
from serrate.execution.plan.chains import unchain
from serrate.execution.plan.plan import Plan, Stage
from serrate.execution.source import Chunk
from serrate.execution.worker.partial import Partial, Results
from serrate.ir.chain import links_of, npartitions_of
from serrate.ir.node import Node
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey, to_buffers
from serrate.layouts.layout import Layout


class PartitionedOutput:
    """Some buffers of a lazy array, to be computed as one `Chunk` for each partition.

    Attributes:
        keys: The name of each buffer.
        nodes: A buffer whose items add up to the number of rows, and then the buffer for each key.
    """

    def __init__(self, keys: Iterable[BufferKey], nodes: Iterable[Node]) -> None:
        self.keys, self.nodes = tuple(keys), tuple(nodes)
        self.npartitions = npartitions_of(self.nodes[0].domain)

    @classmethod
    def of(cls, layout: Layout) -> PartitionedOutput:
        """Return all the buffers of a lazy layout."""
        buffers = to_buffers(layout, with_unseen=True)
        return cls(buffers, [TYPETRACER.full(1, layout.length), *buffers.values()])

    @property
    def buffers(self) -> dict[BufferKey, Node]:
        """The node of each buffer."""
        return dict(zip(self.keys, self.nodes[1:], strict=True))

    def buffer(self, key: BufferKey) -> Node | None:
        """Return the node of one buffer, if there is such a buffer."""
        return self.nodes[1 + self.keys.index(key)] if key in self.keys else None

    def only(self, keys: Sequence[BufferKey]) -> PartitionedOutput:
        """Return the same rows with some of the buffers."""
        named = self.buffers
        return PartitionedOutput(keys, [self.nodes[0], *[named[key] for key in keys]])

    @functools.cached_property
    def outputs(self) -> list[Node]:
        """The nodes to give to the planner: all of `nodes` for each link of their chain in turn."""
        unchained, links = unchain(self.nodes), len(links_of(self.nodes[0].domain))
        return [each[link % len(each)] for link in range(links) for each in unchained]

    def delivery(self, plan: Plan, numbers: Iterator[int]) -> Delivery:
        """Return where the buffers will be found, given the number that a plan gave each output."""
        folds = {
            fold.buffers[0]: position
            for phase in plan.phases
            if isinstance(phase, Stage)
            for position, fold in enumerate(phase.folds)
        }
        places = [
            _Place(plan.makers[number], number, None if node.domain is None else folds[number])
            for node, number in zip(self.outputs, numbers, strict=False)
        ]
        width = len(self.nodes)
        links = [
            (npartitions_of(domain), places[k * width : (k + 1) * width])
            for k, domain in enumerate(links_of(self.nodes[0].domain))
        ]
        return Delivery(self.keys, links, self.npartitions)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.keys, Program(self.nodes))


def _restored(keys: Sequence[BufferKey], program: Program) -> PartitionedOutput:
    return PartitionedOutput(keys, program.outputs)


class _Place(NamedTuple):
    """Where a buffer is found among the results of a phase.

    Attributes:
        fold: Which fold of each partition's `Partial` holds it. None for a global value, which is
            found by its ``number`` in the phase's `Results`.
    """

    phase: int
    number: int
    fold: int | None


@dataclass(frozen=True)
class Delivery:
    """How to make the chunks of a `PartitionedOutput` from the tasks of a job.

    Attributes:
        links: For each source of the rows, its number of partitions and the place of each buffer.
    """

    keys: Sequence[BufferKey]
    links: Sequence[tuple[int, Sequence[_Place]]]
    npartitions: int

    @property
    def phases(self) -> set[int]:
        """The phases whose results it takes from each partition."""
        return {x.phase for _, places in self.links for x in places if x.fold is not None}

    def tasks(
        self, names: Iterable[Key], partial: Callable[[int, int], TaskRef], ends: Sequence[TaskRef]
    ) -> Iterator[Task]:
        """Yield a task for each partition, which does not wait for its stage's other partitions.

        Args:
            names: The key to give each task.
            partial: Returns the task of a given phase and partition.
            ends: The last task of each phase.
        """
        remaining = iter(names)
        for npartitions, places in self.links:
            makers = list(dict.fromkeys((x.phase, x.fold is None) for x in places))
            picks = [(makers.index((x.phase, x.fold is None)), x) for x in places]
            for k in range(npartitions):
                made = [
                    ends[phase] if is_whole else partial(phase, k) for phase, is_whole in makers
                ]
                yield Task(next(remaining), _chunk, self.keys, picks, *made)


def _chunk(
    keys: Sequence[BufferKey], picks: Sequence[tuple[int, _Place]], *made: Partial | Results
) -> Chunk:
    def value(results: Partial | Results, place: _Place) -> Any:
        if isinstance(results, Results):
            return results.values[place.number]
        assert place.fold is not None
        ((buffer,),) = results.folds[place.fold]
        return buffer

    rows, *buffers = [value(made[position], place) for position, place in picks]
    return Chunk(int(rows.sum()), dict(zip(keys, buffers, strict=True)))
