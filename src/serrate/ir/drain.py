"""Functions that take a partition's rows a tile at a time, such as a file's writer."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

TileBuffers: TypeAlias = Sequence[NDArray[Any]]


class OpenDrain(Protocol):
    """A drain's work on one partition."""

    def add(self, buffers: TileBuffers) -> None:
        """Take the next tile. Its memory may be used again afterwards."""

    def result(self) -> TileBuffers:
        """End the work, and return a buffer of each dtype that `add` was given."""


class Drain(abc.ABC):
    """The function of an `Opaque` that a ``fold`` has in place of a combining program.

    A ``call`` may be made again for the same rows, as when a tile proves too large. A drain is
    given each tile exactly once, in order, and there is always at least one. The results of all the
    partitions are joined.
    """

    @abc.abstractmethod
    def open(self) -> AbstractContextManager[OpenDrain]:
        """Start on a partition. Leaving the context cleans up, whether or not the work ended."""

    def stands(self, result: TileBuffers) -> bool:
        """Return whether what was done for a partition, which gave a result, is still in place."""
        return True

    def __call__(self, *buffers: NDArray[Any]) -> TileBuffers:
        """Take rows that are not partitioned, as one tile."""
        with self.open() as opened:
            opened.add(buffers)
            return opened.result()
