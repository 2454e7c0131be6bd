"""Rows that dask makes once, and holds until every stage has read them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from dask.task_spec import Task

from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.memory import read_chunk
from serrate.layouts.buffers import BufferKey


class ChunkTasks(Source):
    """Another source's rows, from tasks that each give one partition as a `Chunk`."""

    def __init__(self, like: Source, tasks: Sequence[Task]) -> None:
        self.type, self.token, self.npartitions = like.type, like.token, like.npartitions
        self._like, self._tasks = like, tasks

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return partial(_read, keys)

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        return Feed.of_tasks(self._tasks)

    def describe(self) -> str:
        return self._like.describe()


def _read(keys: Sequence[BufferKey], chunk: Chunk, bulk: Bulk) -> Iterator[Chunk]:
    return read_chunk(replace(chunk, buffers={key: chunk.buffers[key] for key in keys}))
