"""Where a lazy array's rows come from."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from serrate.layouts.buffers import BufferKey, from_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type
from serrate.nplikes.typetracer import TYPETRACER
from serrate.program import build
from serrate.program.functions import DType
from serrate.program.node import Node

ROWS = BufferKey((), "rows")
"""The key of the scalar input that counts a tile's rows."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a partition, in host memory.

    Attributes:
        buffers: A contiguous, native-endian buffer for each key asked for, already validated: no
            count is negative, and each buffer is as long as the counts above it say. A ``valid``
            mask with nothing missing may be left out, which makes the stage skip all work on it.
        file: What an error calls the place that the rows come from, if they have one.
        first_row: The position there of the first row.
    """

    rows: int
    buffers: Mapping[BufferKey, NDArray[Any]]
    file: str | None = None
    first_row: int = 0


Reader: TypeAlias = Callable[[Any], Iterator[Chunk]]
"""Streams through one partition, given its description. It yields nothing for an empty one."""


class Source(abc.ABC):
    """Rows of one type, cut into partitions. Sources with the same token are the same source.

    Attributes:
        type: The type of a row.
        token: Changes whenever the rows or their partitioning might.
        npartitions: At least one.
    """

    type: Type
    token: str
    npartitions: int

    @abc.abstractmethod
    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        """Return a picklable reader of some buffers. It travels once, with the stage's program.

        With any key, ``keys`` holds the ``counts`` of every list above it. It may be empty.
        """

    @abc.abstractmethod
    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Any]:
        """Return a picklable description of each partition. Each travels with its own task."""

    @abc.abstractmethod
    def describe(self) -> str:
        """Return a few words for `serrate.explain`."""

    def structure_columns(self, keys: Sequence[BufferKey]) -> Sequence[str]:
        """Return the stored columns that are read only for their list lengths or missing values."""
        return ()

    def trace(self) -> Layout:
        """Return the rows, as input nodes."""

        def fetch(key: BufferKey, dtype: DType, length: Node) -> Node:
            return build.node("input", (), (self, key), dtype, length)

        return from_buffers(TYPETRACER, self.type, build.node("input", (), (self, ROWS)), fetch)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)
