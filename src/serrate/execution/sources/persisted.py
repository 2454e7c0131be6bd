"""Rows that dask has computed and keeps, on the host or on a GPU."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from serrate.backends.base import DeviceBackend, Kept
from serrate.execution.dask.layer import partition_graph
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.dask.submit import Tasks
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.memory import read_chunk
from serrate.execution.worker.memory import expect_more_like
from serrate.execution.worker.placement import resolve_backend, using
from serrate.execution.worker.resources import own_settings
from serrate.layouts.buffers import BufferKey
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type


@dataclass(frozen=True)
class _KeptChunk:
    """Some buffers of a partition that a device backend keeps in its memory.

    This refers to them by key, and holds no array, so the backend can still move them to the host.
    """

    rows: int
    kept: Kept
    sizes: Mapping[BufferKey, int]
    file: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """What dask sends to another worker, or spills, is an ordinary chunk."""
        return Chunk, (self.rows, self.kept.on_host(self.sizes), self.file)


sizeof.register(_KeptChunk, lambda chunk: sum(chunk.sizes.values()))


class PersistedSource(Source):
    """Rows that are already computed. Each partition is one chunk, or on a cluster its future."""

    def __init__(self, type: Type, chunks: Sequence[Any]) -> None:
        self.type, self.token, self.npartitions = type, uuid.uuid4().hex, len(chunks)
        self._chunks = chunks

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return _read

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        if isinstance(self._chunks[0], Chunk | _KeptChunk):
            return Feed([_select(chunk, keys, k) for k, chunk in enumerate(self._chunks)], {})
        # dask runs this task on the worker that has the chunk, so only the selected buffers move.
        name = f"serrate-select-{tokenize(self.token, repr(keys))}"
        return Feed.of_tasks(
            [Task((name, k), _select, chunk, keys, k) for k, chunk in enumerate(self._chunks)]
        )

    def describe(self) -> str:
        return "persisted rows"


def _select(chunk: Chunk | _KeptChunk, keys: Sequence[BufferKey], partition: int) -> Any:
    """Return a chunk with only the given buffers. A mask that the chunk lacks stays absent."""
    place = f"partition {partition}"
    if isinstance(chunk, _KeptChunk):
        return replace(
            chunk, sizes={k: chunk.sizes[k] for k in keys if k in chunk.sizes}, file=place
        )
    expect_more_like(chunk.nbytes)
    return Chunk(chunk.rows, {k: chunk.buffers[k] for k in keys if k in chunk.buffers}, place)


def _read(chunk: Chunk | _KeptChunk, bulk: Bulk) -> Iterator[Chunk]:
    if isinstance(chunk, Chunk):
        return read_chunk(chunk, bulk)
    device = chunk.kept.device
    return iter([Chunk(chunk.rows, chunk.kept.buffers(chunk.sizes), chunk.file, device=device)])


def persist_on(layout: Layout, backend: str, dask_options: Mapping[str, Any]) -> Layout:
    """Compute a lazy layout's partitions on a backend, and keep them in that backend's memory."""
    settings = Settings.capture(backend).with_scheduler(dask_options)
    keys, graph = partition_graph(PartitionedOutput.of(layout), settings)
    name = f"serrate-keep-{uuid.uuid4().hex}"
    tasks = [Task((name, k), _keep, TaskRef(key), settings) for k, key in enumerate(keys)]
    own = {task.key: task for task in tasks}
    chunks = Tasks({**graph, **own}, list(own)).persist(**dask_options)
    return PersistedSource(layout.type, chunks).trace(like=layout)


def _keep(chunk: Chunk, settings: Settings) -> Chunk | _KeptChunk:
    backend, _, _, number = resolve_backend(settings.backend, own_settings(settings).device)
    if not (isinstance(backend, DeviceBackend) and chunk.rows):
        return chunk
    (chunk,) = read_chunk(chunk)
    with using(backend, number):
        kept = backend.keep(chunk.buffers)
    return _KeptChunk(chunk.rows, kept, {key: x.nbytes for key, x in chunk.buffers.items()})
