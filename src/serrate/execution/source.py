"""The interface between a plan and the data: where a lazy array's rows come from.

A `Source` knows the type of its rows and how many partitions it has. `Source.trace` makes an
``input`` node for each buffer, and lazy operations build on those. When a stage runs, it asks the
source for just the buffers that it uses, which is how unused columns go unread:

    reader = source.reader(keys)  # sent once for the whole stage
    for partition in source.feed(keys, settings).partitions:  # each sent with its own task
        for chunk in reader(partition, bulk):  # on a worker
            ...

Files are read by `serrate.io.reading.source.FileSource`. The general-purpose sources that read no
file are in `serrate.execution.sources`.
"""

from __future__ import annotations

import abc
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from serrate.backends.lookup import backend_of
from serrate.backends.tracer import TYPETRACER
from serrate.execution.settings import Settings
from serrate.ir import build
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.program import Program
from serrate.layouts.buffers import (
    BufferKey,
    Path,
    from_buffers,
    paths_with_unseen,
    same_size_paths,
)
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type
from serrate.layouts.unseen import EVERY_PATH

ROWS = BufferKey((), "rows")
"""The key of the scalar input that counts a tile's rows."""


class Dictionary(NamedTuple):
    """The strings that codes stand for. A code of -1 stands for an empty one."""

    counts: NDArray[Any]
    data: NDArray[Any]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a partition, as a reader yields them.

    Attributes:
        buffers: A contiguous, native-endian buffer for each key asked for, already validated: no
            count is negative, and each buffer is as long as the counts above it say. A ``valid``
            mask with nothing missing may be left out, which makes the stage skip all work on it.
        file: What an error calls the place that the rows come from, if they have one.
        first_row: The position there of the first row.
        rows_after: How many more of the partition's rows are known to follow, and to be read.
        device: The number of a GPU, if the reader has put any of the buffers there. They must be
            complete, since other streams will read them.
        dictionaries: For each column of strings that comes as ``codes``, in place of its counts
            and its bytes. Only a column whose codes were asked for may.
        stand_in: If the rows were skipped, and so have no buffers, what gives the stage's outputs
            for them. Only a reader whose `Bulk` is a `Screen` skips any.
    """

    rows: int
    buffers: Mapping[BufferKey, NDArray[Any]]
    file: str | None = None
    first_row: int = 0
    rows_after: int = 0
    device: int | None = None
    dictionaries: Mapping[Path, Dictionary] = field(default_factory=dict)
    stand_in: Program | None = None

    @property
    def nbytes(self) -> int:
        """The size of the buffers."""
        return sum(int(buffer.nbytes) for buffer in self.buffers.values())

    def on_host(self) -> Chunk:
        """Return the same rows in NumPy."""
        if self.device is None:
            return self
        return replace(self, buffers={k: on_host(x) for k, x in self.buffers.items()}, device=None)


def on_host(buffer: Any) -> NDArray[Any]:
    """Return one of a chunk's buffers in NumPy."""
    owner = backend_of(buffer)
    assert owner is not None
    return owner.to_host(buffer)


sizeof.register(Chunk, lambda chunk: chunk.nbytes)

Bulk: TypeAlias = Callable[[int], int]
"""How a reader learns what size of chunk to yield.

The reader calls it with the partition's number of rows. It returns the bytes in a tile if a GPU
will run the partition, and 0 otherwise.

A CPU wants chunks that stay in its cache. For a GPU, many threads read at once, so what counts is
that they spend little time in Python: chunks should be large, and decoded outside the GIL.
"""

Reader: TypeAlias = Callable[[Any, Bulk], Iterator[Chunk]]
"""Streams through one partition, given its description. It yields nothing for an empty one."""


class Feed(NamedTuple):
    """What a stage's tasks are given to read.

    Attributes:
        partitions: A description of each partition, which may refer to keys of ``graph``.
        graph: Any dask tasks that must run first, to make the partitions.
    """

    partitions: Sequence[Any]
    graph: Mapping[Any, Any]

    @classmethod
    def of_tasks(cls, tasks: Sequence[Task], graph: Mapping[Any, Any] | None = None) -> Feed:
        """Return a feed with one task's result for each partition. The tasks may use ``graph``."""
        own = {task.key: task for task in tasks}
        return cls([TaskRef(key) for key in own], {**(graph or {}), **own})


class Sizes(NamedTuple):
    """About how many rows each partition of some files has, and whether they are on a server."""

    rows: Sequence[float]
    are_remote: bool


class Source(abc.ABC):
    """Rows of one type, cut into partitions. Sources with the same token are the same source.

    Attributes:
        type: The type of a row.
        token: Changes whenever the rows or their partitioning might.
        npartitions: At least one.
        left_out: The stored columns that could not be read and so are not in the type, and why.
        may_have_unseen: Whether its records may have fields that the type lacks.
        is_bound_later: Whether it only stands for rows that a finished plan will be given.
        can_skip: Whether its reader can skip rows, by their values or, if it ``has_statistics``,
            without reading any.
    """

    type: Type
    token: str
    npartitions: int
    left_out: Mapping[str, str] = MappingProxyType({})
    is_bound_later = may_have_unseen = False
    has_statistics = can_skip = False

    @property
    def suggested_schema(self) -> str | None:
        """The name of a schema that fits the rows, if they were read without one."""
        return None

    @abc.abstractmethod
    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        """Return a picklable reader of some buffers. It travels once, with the stage's program.

        ``keys`` may be empty. It includes the ``counts`` of every list that any of its buffers is
        in.
        """

    def reader_for_writing(self, keys: Sequence[BufferKey]) -> Reader:
        """Return a reader for a stage that writes files, and so must lose no field."""
        return self.reader(keys)

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Any]:
        """Return a picklable description of each partition. Each travels with its own task.

        A source whose partitions come from other tasks defines `feed` instead.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def describe(self) -> str:
        """Return a few words for `serrate.explain`."""

    def sizes(self) -> Sizes | None:
        """Return the sizes of the partitions, if one task may read several of them."""
        return None

    def title(self, path: Path) -> str | None:
        """Return what the files say of the column at a path, if they say anything."""
        return None

    def structure_columns(self, keys: Sequence[BufferKey]) -> Sequence[str]:
        """Return the stored columns that are read only for their list lengths or missing values."""
        return ()

    def feed(self, keys: Sequence[BufferKey], settings: Settings) -> Feed:
        """Return the partitions, and any tasks that must run to make them."""
        return Feed(self.partitions(keys), {})

    def repeatable(self, keys: Sequence[BufferKey]) -> Source:
        """Return a source whose stages all see the same rows, if each reads some of ``keys``.

        A source that runs a user's code has to run it only once, since it may draw random numbers.
        """
        return self

    def upstream(self, keys: Sequence[BufferKey]) -> Sequence[Node]:
        """Return the nodes that some buffers are computed from, if this source is derived."""
        return ()

    def original(self, key: BufferKey) -> Node | None:
        """Return the upstream buffer whose values this source only moves into one of its own."""
        return None

    def rewritten(self, rewrite: Callable[[Sequence[Node]], Sequence[Node]]) -> Source:
        """Return the same rows, from `upstream` nodes that have gone through a function."""
        return self

    def trace(self, like: Layout | None = None) -> Layout:
        """Return the rows as a layout of ``input`` nodes.

        Lists that ``like`` marks as all having one size are marked so in the result too, and its
        records with `Record.unseen` have that there too.
        """

        def fetch(key: BufferKey, dtype: DType, length: Node) -> Node:
            return build.node("input", (), (self, key), dtype, length)

        rows = build.node("input", (), (self, ROWS))
        if like is None:
            paths = EVERY_PATH if self.may_have_unseen else ()
            return from_buffers(TYPETRACER, self.type, rows, fetch, unseen=paths)
        same_size, unseen = same_size_paths(like), paths_with_unseen(like)
        return from_buffers(TYPETRACER, self.type, rows, fetch, same_size=same_size, unseen=unseen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __repr__(self) -> str:
        return f"<source {self.token}>"


def stored_keys(outputs: Sequence[Node]) -> set[BufferKey]:
    """Return the buffers that some nodes read, looking through derived sources."""
    found: set[BufferKey] = set()
    while outputs:
        wanted: defaultdict[Source, list[BufferKey]] = defaultdict(list)
        for source, key in (node.params for node in Program(outputs).select("input")):
            if isinstance(key, BufferKey):
                wanted[source] += [] if key == ROWS else [key]
        outputs = []
        for source, keys in wanted.items():
            upstream = source.upstream(keys)
            outputs += upstream
            found.update(() if upstream else keys)
    return found


def is_computed_earlier(node: Node) -> bool:
    """Return whether a node is read from the results of other tasks, which must run to the end."""
    return node.op == "input" and isinstance(node.domain, Source) and bool(node.domain.upstream(()))
