"""Rows that dask has computed and keeps."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import Any

from dask.task_spec import Task
from dask.tokenize import tokenize

from serrate.layouts.buffers import BufferKey
from serrate.layouts.types import Type
from serrate.partitions.memory import read_chunk
from serrate.partitions.settings import Settings
from serrate.partitions.source import Chunk, Feed, Reader, Source


class PersistedSource(Source):
    """A chunk with all its buffers for each partition: here, or in a future on a cluster."""

    def __init__(self, type: Type, chunks: Sequence[Any]) -> None:
        self.type, self.token, self.npartitions = type, uuid.uuid4().hex, len(chunks)
        self._chunks = chunks

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return read_chunk

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        if isinstance(self._chunks[0], Chunk):
            return Feed([_select(chunk, keys, k) for k, chunk in enumerate(self._chunks)], {})
        # A task of its own runs where the chunk is, so that at most its result has to move.
        name = f"serrate-select-{tokenize(self.token, repr(keys))}"
        return Feed.of_tasks(
            [Task((name, k), _select, chunk, keys, k) for k, chunk in enumerate(self._chunks)]
        )

    def describe(self) -> str:
        return "persisted rows"


def _select(chunk: Chunk, keys: Sequence[BufferKey], partition: int) -> Chunk:
    return Chunk(chunk.rows, {key: chunk.buffers[key] for key in keys}, f"partition {partition}")
