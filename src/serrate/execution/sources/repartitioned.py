"""Lazy rows, cut into different partitions.

The old partitions are computed by a job of their own, and each new partition reads slices of their
results. *Routes* say which slices. A slice is a fraction of its partition, so that routes can be
made without knowing how many rows the partitions have.
"""

from __future__ import annotations

import copy
import itertools
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from dask.task_spec import Task, TaskRef

from serrate.execution.dask.admission import guarded
from serrate.execution.dask.layer import layer_name, partition_graph
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.dask.submit import Tasks
from serrate.execution.plan.replay import is_users_call
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.memory import read_chunk
from serrate.execution.worker.memory import JOINED
from serrate.execution.worker.tiles import Cutter, Nesting
from serrate.ir.digest import digest_of
from serrate.ir.node import Node
from serrate.ir.program import walk
from serrate.layouts.buffers import BufferKey
from serrate.layouts.layout import Layout


class PartitionSlice(NamedTuple):
    """The rows of an old partition from the fraction ``start / parts`` to ``stop / parts``.

    With no ``parts``, it stands for all of a partition that is known to be empty, and is not read.
    """

    partition: int
    start: int = 0
    stop: int = 1
    parts: int = 1


Routes: TypeAlias = Sequence[Sequence[PartitionSlice]]
"""The slices of the old partitions that make up each new one."""


class RepartitionedSource(Source):
    """A lazy layout's rows in new partitions. Only the buffers that are read get computed."""

    def __init__(self, layout: Layout, routes: Routes) -> None:
        self._output, self._all_routes = PartitionedOutput.of(layout), routes
        self._routes = [[each for each in slices if each.parts] for slices in routes]
        self.type, self.npartitions = layout.type, len(routes)
        self.token = digest_of(self._output.nodes, (str(self.type), routes))
        self._always_computed: Sequence[BufferKey] = ()

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return _read

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        old, graph = partition_graph(self._output.only(self._always_computed or keys), settings)
        partitions, tasks = [], dict(graph)
        for slices in self._routes:
            inputs = [old[each.partition] for each in slices]
            *guards, cut = guarded(Task(None, _cut, slices, *map(TaskRef, inputs)), inputs, JOINED)
            tasks.update({guard.key: guard for guard in guards})
            partitions.append(cut)
        return Feed(partitions, tasks)

    def repeatable(self, keys: Sequence[BufferKey]) -> Source:
        nodes = walk(self.upstream(keys))
        inner = {node.domain for node in nodes if isinstance(node.domain, Source)}
        if not any(map(is_users_call, nodes)) and all(x.repeatable(()) is x for x in inner):
            return self
        # Stages that ask for the same buffers get the same dask keys, which are computed once.
        shared = copy.copy(self)
        shared._always_computed = keys
        return shared

    def upstream(self, keys: Sequence[BufferKey]) -> Sequence[Node]:
        return self._output.only(keys).nodes

    def original(self, key: BufferKey) -> Node | None:
        return self._output.buffer(key)

    def rewritten(self, rewrite: Callable[[Sequence[Node]], Sequence[Node]]) -> Source:
        new = copy.copy(self)
        new._output = PartitionedOutput(self._output.keys, rewrite(self._output.nodes))
        return new

    def old_shares(self, shares: Sequence[Fraction]) -> list[Fraction]:
        """Return how much of each old partition is in some share of each new one."""
        old = [Fraction(0)] * self._output.npartitions
        for share, slices in zip(shares, self._all_routes, strict=True):
            for partition, start, stop, parts in slices:
                old[partition] += share * (Fraction(stop - start, parts) if parts else 1)
        return old

    def describe(self) -> str:
        used = len({each.partition for slices in self._routes for each in slices})
        return f"rows computed from {used:,} of {self._output.npartitions:,} partitions"


def _cut(slices: Sequence[PartitionSlice], *chunks: Chunk) -> list[Chunk]:
    cut = []
    for each, chunk in zip(slices, chunks, strict=True):
        start, stop = (chunk.rows * part // each.parts for part in (each.start, each.stop))
        buffers = Cutter(Nesting(chunk.buffers), chunk).buffers(start, stop)
        cut.append(Chunk(stop - start, buffers, f"partition {each.partition}", start))
    return cut


def _read(chunks: Sequence[Chunk], bulk: Bulk) -> Iterator[Chunk]:
    for chunk in chunks:
        yield from read_chunk(chunk)


def routes_by_count(old: int, new: int) -> Routes:
    """Return routes from ``old`` partitions to ``new`` ones, by joining neighbours or splitting."""
    if new <= old:
        return [[PartitionSlice(k) for k in range(*span)] for span in _even_spans(old, new)]
    return [
        [PartitionSlice(k, part, part + 1, stop - start)]
        for k, (start, stop) in enumerate(_even_spans(new, old))
        for part in range(stop - start)
    ]


def _even_spans(total: int, count: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise(total * k // count for k in range(count + 1))


def routes_by_rows(rows: Sequence[int], size: int) -> Routes:
    """Return routes to partitions of ``size`` rows, given the rows in each old partition."""
    edges = [0, *itertools.accumulate(rows)]

    def slices(start: int, stop: int) -> Iterator[PartitionSlice]:
        while start < stop:
            k = bisect_right(edges, start) - 1
            end = min(stop, edges[k + 1])
            yield PartitionSlice(k, start - edges[k], end - edges[k], rows[k])
            start = end

    routes = [list(slices(at, min(at + size, edges[-1]))) for at in range(0, edges[-1] or 1, size)]
    for k in (k for k, count in enumerate(rows) if not count):
        routes[min(edges[k] // size, len(routes) - 1)].append(PartitionSlice(k, 0, 0, 0))
    return routes


def count_rows(layout: Layout, **dask_options: Any) -> list[int]:
    """Compute the number of rows in each partition of a lazy layout."""
    output, settings = PartitionedOutput.of(layout).only(()), Settings.capture()
    keys, graph = partition_graph(output, settings)
    task = Task(f"count-{layer_name(output, settings)}", _rows, *map(TaskRef, keys))
    return list(Tasks({**graph, task.key: task}, [task.key]).compute(**dask_options)[0])


def _rows(*chunks: Chunk) -> list[int]:
    return [chunk.rows for chunk in chunks]
