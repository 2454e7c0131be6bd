"""What the reader needs to know about a branch."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

from serrate.io.files.ranges import Span
from serrate.ir.functions import DType
from serrate.layouts.types import LeafType, ListType, RegularType, Type


class Numbers(NamedTuple):
    """How a branch stores an entry: one item, or a list of them. An item may have a shape."""

    item: DType
    is_jagged: bool

    @property
    def type(self) -> Type:
        """The type of an entry."""
        type: Type = LeafType(self.item.base.newbyteorder("="))
        for size in reversed(self.item.shape):
            type = RegularType(type, size)
        return ListType(type) if self.is_jagged else type

    @property
    def can_count(self) -> bool:
        """Whether an entry is one integer."""
        return not self.is_jagged and self.item.kind in "iu"


class Branch(abc.ABC):
    """A branch that holds data.

    Attributes:
        stored_bytes: Its size in the file; ``full_bytes`` is that before compression.
        model: uproot's, which a branch has unless it is all plain numbers in ordinary baskets.
    """

    name: str
    title: str
    stored_bytes: int
    full_bytes: int
    model: Any = None

    @property
    @abc.abstractmethod
    def numbers(self) -> Numbers | None:
        """How it is stored, or None if it needs uproot's interpretation."""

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
    def entry_type(self) -> Type | str:
        """Return the type of an entry, or why there is none. An error means a bad file."""
