"""Lazy rows, cut into other partitions."""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef

from serrate.execution.dask.layer import layer_name, shard_graph
from serrate.execution.dask.partitioned_output import Shards
from serrate.execution.fingerprint import fingerprint
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.memory import read_chunk
from serrate.execution.worker.tiles import Cutter, Nesting
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey
from serrate.layouts.layout import Layout


class Share(NamedTuple):
    """Parts ``start`` to ``stop`` of a partition that is cut into ``parts`` even ones."""

    partition: int
    start: int = 0
    stop: int = 1
    parts: int = 1


Routes: TypeAlias = Sequence[Sequence[Share]]
"""The shares of the old partitions that make up each new one."""


class RecutSource(Source):
    """A lazy layout's rows in new partitions. Only the buffers that are read get computed."""

    def __init__(self, layout: Layout, routes: Routes) -> None:
        self._shards, self._routes = Shards.of(layout), routes
        self.type, self.npartitions = layout.type, len(routes)
        self.token = fingerprint(self._shards.nodes, (str(self.type), routes))

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return _read

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        old, graph = shard_graph(self._shards.only(keys), settings)
        partitions = [
            Task(None, _cut, shares, *[TaskRef(old[share.partition]) for share in shares])
            for shares in self._routes
        ]
        return Feed(partitions, graph)

    def upstream(self, keys: Sequence[BufferKey]) -> Sequence[Node]:
        return self._shards.only(keys).nodes

    def describe(self) -> str:
        used = len({share.partition for shares in self._routes for share in shares})
        return f"rows computed from {used:,} of {self._shards.npartitions:,} partitions"


def _cut(shares: Sequence[Share], *chunks: Chunk) -> list[Chunk]:
    pieces = []
    for share, chunk in zip(shares, chunks, strict=True):
        start, stop = (chunk.rows * part // share.parts for part in (share.start, share.stop))
        buffers = Cutter(Nesting(chunk.buffers), chunk).buffers(start, stop)
        pieces.append(Chunk(stop - start, buffers, f"partition {share.partition}", start))
    return pieces


def _read(chunks: Sequence[Chunk], bulk: Bulk) -> Iterator[Chunk]:
    for chunk in chunks:
        yield from read_chunk(chunk)


def routes_by_count(old: int, new: int) -> Routes:
    """Return routes that join neighbouring partitions, or split each, whatever their rows."""
    if new <= old:
        return [[Share(k) for k in range(*span)] for span in _even_spans(old, new)]
    return [
        [Share(k, part, part + 1, stop - start)]
        for k, (start, stop) in enumerate(_even_spans(new, old))
        for part in range(stop - start)
    ]


def _even_spans(total: int, count: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise(total * k // count for k in range(count + 1))


def routes_by_rows(rows: Sequence[int], step: int) -> Routes:
    """Return routes to partitions of ``step`` rows, from partitions with some numbers of rows."""
    edges = [0, *itertools.accumulate(rows)]

    def shares(start: int, stop: int) -> Iterator[Share]:
        while start < stop:
            k = bisect_right(edges, start) - 1
            end = min(stop, edges[k + 1])
            yield Share(k, start - edges[k], end - edges[k], rows[k])
            start = end

    return [list(shares(at, min(at + step, edges[-1]))) for at in range(0, edges[-1] or 1, step)]


def count_rows(layout: Layout, **dask_options: Any) -> list[int]:
    """Compute the number of rows in each partition of a lazy layout."""
    shards, settings = Shards.of(layout).only(()), Settings.capture()
    keys, graph = shard_graph(shards, settings)
    task = Task(f"count-{layer_name(shards, settings)}", _rows, *map(TaskRef, keys))
    rows: list[int] = Delayed(task.key, {**graph, task.key: task}).compute(**dask_options)
    return rows


def _rows(*chunks: Chunk) -> list[int]:
    return [chunk.rows for chunk in chunks]
