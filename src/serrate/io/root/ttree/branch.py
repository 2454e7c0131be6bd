"""What the reader needs to know about a branch."""

from __future__ import annotations

import abc
import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.io.files.ranges import Span
from serrate.io.root.ttree.embedded import EmbeddedBasket
from serrate.ir.functions import DType
from serrate.layouts.buffers import Buffers, Path
from serrate.layouts.types import LeafType, ListType, RegularType, Type


class Numbers(NamedTuple):
    """How a branch stores an entry: one item, or a list of them. An item may have a shape."""

    item: DType
    is_jagged: bool

    @property
    def type(self) -> Type:
        """The type of an entry."""
        return _entry_type(self.item, self.is_jagged)

    @property
    def can_count(self) -> bool:
        """Whether an entry is one integer."""
        return not self.is_jagged and self.item.kind in "iu"


# A wide tree has thousands of branches, but few types.
@functools.lru_cache(maxsize=256)
def _entry_type(item: DType, is_jagged: bool) -> Type:
    type: Type = LeafType(item.base.newbyteorder("="))
    for size in reversed(item.shape):
        type = RegularType(type, size)
    return ListType(type) if is_jagged else type


class Decoder(abc.ABC):
    """Turns the bytes of a branch's entries into buffers.

    Attributes:
        stored: An entry, seen as bytes.
    """

    stored: Numbers

    @property
    @abc.abstractmethod
    def type(self) -> Type:
        """The type of an entry."""

    @abc.abstractmethod
    def buffers(self, sizes: NDArray[np.int64], data: NDArray[np.uint8], path: Path) -> Buffers:
        """Return the buffers of a column at a path, given its entries' sizes and their bytes."""


class Branch(abc.ABC):
    """A branch that holds data.

    Attributes:
        stored_bytes: Its size in the file; ``full_bytes`` is that before compression.
        model: uproot's, which a branch has unless its whole tree is of plain numbers.
    """

    name: str
    title: str
    stored_bytes: int
    full_bytes: int
    model: Any = None

    @property
    @abc.abstractmethod
    def numbers(self) -> Numbers | None:
        """How it is stored, or None if it is not plain numbers."""

    @property
    @abc.abstractmethod
    def counter(self) -> Branch | None:
        """The branch that holds the lengths of its lists of numbers, if there is one."""

    @property
    @abc.abstractmethod
    def starts(self) -> list[int]:
        """The first entry of each basket, and then the number of entries."""

    @abc.abstractmethod
    def span(self, k: int) -> Span | None:
        """Return where a basket lies in the file; None if it is embedded in the tree's record."""

    @abc.abstractmethod
    def embedded(self, k: int) -> EmbeddedBasket:
        """Return a basket that has no `span`."""

    @abc.abstractmethod
    def entry_type(self) -> Type | str:
        """Return the type of an entry, or why there is none. An error means a bad file."""

    @property
    def decoder(self) -> Decoder | None:
        """What decodes its entries, if they are not `numbers` and are not left to uproot."""
        return None

    @property
    def object_kind(self) -> Hashable | None:
        """What it shares with branches that are stored alike, if it may have a `decoding_fault`."""
        return None

    def decoding_fault(self) -> str | None:
        """Return why its entries cannot be decoded although they have a type, if that is so."""
        return None
