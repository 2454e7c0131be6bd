"""The form that every reduction takes, so that it can run in pieces.

The values of a reduction along the rows are spread over many partitions. So a `Method` turns each
group of values into a small *state*, combines states, and finishes by turning the last state into
the result. For a mean::

    start    [1, 2] and [6]     {total: 3, count: 2} and {total: 6, count: 1}
    combine  those two states   {total: 9, count: 3}
    finish   that state         3.0

Each of these works on many groups at once.
"""

from __future__ import annotations

import abc
from typing import Protocol, TypeAlias

from serrate.algorithms.reduce.across_lists import Position
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import FLOAT, DType
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.segments import Segments
from serrate.layouts.types import LeafType, Type, UnionType, UnknownType

State: TypeAlias = dict[str, Buffer]
"""Buffers with one item for each group."""


class Method(abc.ABC):
    """How to reduce values of one type.

    The states given to `combine` and `finish` also hold the ``count`` of values.
    """

    @abc.abstractmethod
    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        """Return the state of each group of values."""

    @abc.abstractmethod
    def combine(self, states: State, groups: Segments) -> State:
        """Return the state of each group of consecutive states."""

    @abc.abstractmethod
    def finish(self, xp: NumpyLike, state: State) -> Layout:
        """Return the result that each state stands for."""

    def reduce(self, values: Layout, groups: Segments, position: Position | None) -> Layout:
        """Return the result for each group, when it has all its values."""
        state = self.start(values, groups, position)
        return self.finish(values.xp, {**state, "count": groups.counts})


class Additive(Method):
    """A method whose state is nothing but sums."""

    @abc.abstractmethod
    def terms(self, values: Layout) -> State:
        """Return what each value adds to each sum."""

    def start(self, values: Layout, groups: Segments, position: Position | None) -> State:
        return self.combine(self.terms(values), groups)

    def combine(self, states: State, groups: Segments) -> State:
        return {key: group_sums(groups, x) for key, x in states.items() if key != "count"}


class Holistic(abc.ABC):
    """How to reduce values that no small state can stand for, as for a median."""

    @abc.abstractmethod
    def reduce(self, values: Layout, groups: Segments, position: Position | None) -> Layout:
        """Return the result for each group of values."""

    @abc.abstractmethod
    def reduce_rows(self, layout: Layout) -> Layout:
        """Return one row: the result along the rows of all partitions."""


class Reduction(Protocol):
    """A reducer or a statistic, with its options."""

    @property
    def mask_identity(self) -> bool:
        """Whether a group with no values gives None."""

    def method(self, type: Type, flat: bool) -> Method | Holistic:
        """Return the method for a type of value, or raise if the type cannot be reduced.

        ``flat`` says that the values are the rows of a flat array, and not the items of lists.
        """


def group_sums(groups: Segments, values: Buffer) -> Buffer:
    """Return the sum of each group of booleans, real or complex numbers."""
    xp = groups.xp
    if xp.dtype(values).kind != "c":
        return groups.reduce("sum", values)
    parts = [groups.reduce("sum", xp.map(part, values)) for part in ("real", "imag")]
    return xp.map("complex", *parts)


def number_dtype(name: str, type: Type, refused: str = "") -> DType:
    """Return the dtype of a type of number. Raise for other types, and for ``refused`` kinds."""
    if isinstance(type, UnknownType):
        return FLOAT
    if isinstance(type, LeafType) and type.dtype.kind not in refused:
        return type.dtype
    if isinstance(type, LeafType):
        raise ValueError(f"cannot apply {name} to {type}\nConvert with sr.values_astype first.")
    if isinstance(type, UnionType):
        raise ValueError(f"cannot apply {name} to a {type}\nSelect the items of one type first.")
    raise TypeError(f"cannot apply {name} to items of type {type}\nSelect a field of numbers.")


def numbers_of(values: Layout) -> Buffer:
    """Return the buffer of a layout whose type `number_dtype` has accepted."""
    assert isinstance(values, Leaf)
    return values.data
