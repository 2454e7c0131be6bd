"""What the reader needs to know about a branch, and how uproot's model of one tells it."""

from __future__ import annotations

import abc
from functools import cached_property
from typing import Any, NamedTuple

import uproot

from serrate.io.ranges import Span
from serrate.layouts.types import LeafType, ListType, RegularType, Type
from serrate.program.functions import DType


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


class ModelledBranch(Branch):
    """A branch of any kind, as uproot has read it."""

    def __init__(self, model: Any) -> None:
        self.model, self.name, self.title = model, model.name, str(model.title)
        self.stored_bytes = int(model.compressed_bytes)
        self.full_bytes = int(model.uncompressed_bytes)

    @cached_property
    def numbers(self) -> Numbers | None:
        content = self.model.interpretation
        is_jagged = type(content) is uproot.AsJagged and content.header_bytes == 0
        if is_jagged:
            content = content.content
        if type(content) is not uproot.AsDtype or content.from_dtype.base.kind not in "biuf":
            return None
        is_converted = content.from_dtype.newbyteorder("=") != content.to_dtype
        return None if is_converted else Numbers(content.from_dtype, is_jagged)

    @cached_property
    def counter(self) -> Branch | None:
        is_counted = self.numbers and self.numbers.is_jagged and self.model.classname == "TBranch"
        if not is_counted or self.model.count_branch is None:
            return None
        counter = ModelledBranch(self.model.count_branch)
        return counter if counter.numbers and counter.numbers.can_count else None

    @cached_property
    def starts(self) -> list[int]:
        return [int(start) for start in self.model.entry_offsets]

    def span(self, k: int) -> Span | None:
        if k >= self.model.num_baskets - len(self.model.embedded_baskets):
            return None
        start = int(self.model.member("fBasketSeek")[k])
        return start, start + self.model.basket_compressed_bytes(k)


def modelled_branches(tree: Any) -> dict[str, Branch]:
    """Return the branches that hold data, at any depth: by name, or by path if that is taken."""
    branches: dict[str, Branch] = {}
    for path, model in tree.iteritems():
        if not (model.branches and isinstance(model.interpretation, uproot.AsGrouped)):
            branches[path if model.name in branches else model.name] = ModelledBranch(model)
    return branches
