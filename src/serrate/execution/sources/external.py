"""Rows that a user's code makes: a function call or a dask key for each partition."""

from __future__ import annotations

import copy
import functools
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Feed, Reader, Source
from serrate.execution.sources.chunk_tasks import ChunkTasks
from serrate.execution.sources.memory import read_chunk
from serrate.execution.user_code.generators import is_generator
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import BufferKey, to_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

Load: TypeAlias = Callable[[Any], Layout]
"""Returns a partition's rows as a validated NumPy layout of its source's type."""


class MappedSource(Source):
    """Each partition is loaded from one tuple of arguments, by the task that works on it."""

    def __init__(self, type: Type, load: Load, items: Sequence[Any], name: str) -> None:
        self.type, self.token, self.npartitions = type, uuid.uuid4().hex, len(items)
        self._load, self._items, self.name = load, items, name

    def with_load(self, through: Callable[[Load, Any], Layout]) -> MappedSource:
        """Return the same rows, loaded by a function that is given the present one and an item."""
        other = copy.copy(self)
        other._load, other.token = functools.partial(through, self._load), f"{self.token}-wrapped"
        return other

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return functools.partial(_read, self._load, keys)

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Any]:
        # A partition that has a generator to itself draws what it would eagerly.
        generators = [id(x) for item in self._items for x in item if is_generator(x)]
        are_own = len(set(generators)) == len(generators)
        # Wrapped, so that neither dask nor a scheduler looks into an item.
        return [LazyPickle(each, keeps_seeds=are_own) for each in enumerate(self._items)]

    def repeatable(self, keys: Sequence[BufferKey]) -> Source:
        name = f"serrate-load-{tokenize(self.token, repr(keys))}"
        load = LazyPickle(functools.partial(_chunk, self._load, keys))
        items = self.partitions(keys)
        return ChunkTasks(self, [Task((name, k), _loaded, load, x) for k, x in enumerate(items)])

    def describe(self) -> str:
        return f"the results of {self.name}"


UsersCode: TypeAlias = Opaque | MappedSource
"""A call of a user's function, or a source whose partitions such a function makes."""


class DelayedSource(Source):
    """Each partition is loaded from the result of a task in a graph, or from a future.

    Attributes:
        users_code: Returns what the graph may run of the code that Serrate's own plans can run too.
    """

    def __init__(
        self,
        type: Type,
        load: Load,
        results: Sequence[TaskRef],
        graph: Mapping[Any, Any],
        users_code: Callable[[], Set[UsersCode]],
    ) -> None:
        self.users_code = users_code
        self.type, self.token, self.npartitions = type, uuid.uuid4().hex, len(results)
        self._load, self._results, self._graph = load, results, graph

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return read_chunk

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        name = f"serrate-select-{tokenize(self.token, repr(keys))}"
        load = functools.partial(_chunk, self._load, keys)
        tasks = [Task((name, k), load, k, result) for k, result in enumerate(self._results)]
        return Feed.of_tasks(tasks, self._graph)

    def describe(self) -> str:
        return "the results of dask tasks"


def _read(
    load: Load, keys: Sequence[BufferKey], item: LazyPickle[Any], bulk: Bulk
) -> Iterator[Chunk]:
    return read_chunk(_chunk(load, keys, *item.open()))


def _loaded(load: LazyPickle[Any], item: LazyPickle[Any]) -> Any:
    return load.open()(*item.open())


def _chunk(load: Load, keys: Sequence[BufferKey], partition: int, item: Any) -> Chunk:
    try:
        layout = load(item)
    except Exception as error:
        error.add_note(f"This was while making partition {partition}.")
        raise
    buffers = to_buffers(layout)
    wanted = {key: np.ascontiguousarray(buffers[key]) for key in keys}
    return Chunk(int(layout.length), wanted, f"partition {partition}")
