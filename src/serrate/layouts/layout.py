"""The six kinds of layout, which hold nested data in flat buffers.

A layout is a tree with numbers at its leaves. ``[[1.5, None], [], [2.5]]`` is::

    List      counts  [2, 0, 1]
      Option  valid   [True, False, True]
        Leaf  data    [1.5, (anything), 2.5]

The other kinds are `Regular`, `Record` and `Union`. Each layout holds ``length`` items, and is
never changed once made. Its buffers belong to its nplike, ``xp``: they are arrays if it is eager,
and nodes if it is lazy.

Options and unions keep their contents at full length, beside a mask or tags. What lies under a
missing item, or in a variant that is not chosen, is arbitrary; algorithms must not look at it.
"""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.ir.functions import FLOAT, DType
from serrate.layouts.cached import cached_property
from serrate.layouts.segments import Segments
from serrate.layouts.types import (
    NO_PARAMETERS,
    LeafType,
    ListType,
    OptionType,
    Parameters,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
    is_string,
)


class Layout:
    """Some items of one type, held in flat buffers.

    This is no `abc.ABC`, which would make each of the many ``isinstance`` tests a Python call.
    """

    xp: NumpyLike
    length: Scalar
    parameters: Parameters

    @cached_property
    def type(self) -> Type:
        """The type of one item."""
        return self._type()

    def _type(self) -> Type:
        raise NotImplementedError

    def take(self, index: Buffer) -> Layout:
        """Return the items at some positions; an arbitrary item for a position out of range."""
        raise NotImplementedError

    def slice(self, start: Scalar, length: Scalar) -> Layout:
        """Return ``length`` items from ``start`` on."""
        return self.take(self.xp.add(self.xp.arange(length), start))

    def fitted(self, length: Scalar) -> Layout:
        """Return the same items with ``length``, which must equal their number, as their length.

        Under tracing, two equal lengths may be different nodes, and buffers can be combined only if
        their lengths are the same node.
        """
        is_fit = self.length is length or self.xp.same(self.length, length)
        return self if is_fit else self.slice(0, length)

    def with_parameters(self, parameters: Parameters) -> Self:
        """Return the same items with other parameters."""
        other = self._copy()
        other.parameters = parameters
        other.__dict__.pop("type", None)
        return other

    def _copy(self) -> Self:
        other = object.__new__(self.__class__)
        other.__dict__ = self.__dict__.copy()
        return other

    @property
    def is_string(self) -> bool:
        """Whether the items are strings or bytes: lists that count as single values."""
        return is_string(self.parameters)


# The commonest layouts share their types, and so all that has been worked out from those.
_plain = functools.cache(LeafType)
_plain_list = functools.cache(lambda dtype: ListType(_plain(dtype)))


class Leaf(Layout):
    """Numbers, in one buffer.

    An ``unknown`` leaf has no type of its own, like the content of ``[[], []]`` or ``[None]``. Any
    items that it has are placeholders, which no user sees.
    """

    def __init__(
        self,
        xp: NumpyLike,
        data: Buffer,
        parameters: Parameters = NO_PARAMETERS,
        unknown: bool = False,
    ) -> None:
        self.xp, self.data, self.parameters, self.unknown = xp, data, parameters, unknown
        self.length = xp.length(data)

    @classmethod
    def of_unknown(cls, xp: NumpyLike, length: Scalar) -> Leaf:
        """Return a leaf of no known type, which computes as float64 if it has to."""
        return cls(xp, xp.zeros(length, FLOAT), unknown=True)

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the items."""
        return self.xp.dtype(self.data)

    def _type(self) -> Type:
        if self.unknown:
            return UnknownType()
        return LeafType(self.dtype, self.parameters) if self.parameters else _plain(self.dtype)

    def take(self, index: Buffer) -> Leaf:
        return Leaf(self.xp, self.xp.take(self.data, index), self.parameters, self.unknown)

    def slice(self, start: Scalar, length: Scalar) -> Leaf:
        return Leaf(self.xp, self.xp.slice(self.data, start, length), self.parameters, self.unknown)


class Lists(Layout):
    """What `List` and `Regular` have in common: each item is a run of the content."""

    segments: Segments
    content: Layout
    size: int | None

    @property
    def counts(self) -> Buffer:
        """The length of each list."""
        return self.segments.counts

    def packed(self) -> Self:
        """Return the same lists, end to end in a content that holds nothing else."""
        return self

    def with_content(self, content: Layout) -> Self:
        """Return the same lists over another content of the same length."""
        other = self._copy()
        other.content = content.fitted(self.content.length)
        other.__dict__.pop("type", None)
        return other


class Coded(NamedTuple):
    """Says that some strings equal ``dictionary.take(codes)``: see `serrate.layouts.coded`.

    Attributes:
        path: Where the source has the column that they come from.
    """

    dictionary: Layout
    codes: Buffer
    path: tuple[Any, ...]


class List(Lists):
    """Lists of any length."""

    size = None

    def __init__(
        self,
        segments: Segments,
        content: Layout,
        parameters: Parameters = NO_PARAMETERS,
        coded: Coded | None = None,
    ) -> None:
        self.coded = coded
        self.xp, self.segments, self.parameters = content.xp, segments, parameters
        self.content = content.fitted(segments.total) if segments.is_packed else content
        self.length = self.xp.length(segments.counts)

    @classmethod
    def from_counts(
        cls, counts: Buffer, content: Layout, parameters: Parameters = NO_PARAMETERS
    ) -> List:
        """Return lists that lie end to end."""
        return cls(Segments(content.xp, counts), content, parameters)

    def _type(self) -> Type:
        content = self.content
        if type(content) is Leaf and not (self.parameters or content.parameters or content.unknown):
            return _plain_list(content.data.dtype)
        return ListType(content.type, self.parameters)

    def take(self, index: Buffer) -> List:
        coded = self.coded
        if coded is not None:
            coded = coded._replace(codes=self.xp.take(coded.codes, index, MISSING))
        return List(self.segments.take(index), self.content, self.parameters, coded)

    def with_content(self, content: Layout) -> Self:
        other = super().with_content(content)
        other.coded = None
        return other

    def packed(self) -> Self:
        if self.segments.is_packed:
            return self
        content = self.content.take(self.segments.positions)
        return self.__class__(self.segments.packed, content, self.parameters, self.coded)


class Regular(Lists):
    """Lists of one fixed size, end to end."""

    size: int

    def __init__(
        self, content: Layout, size: int, length: Scalar, parameters: Parameters = NO_PARAMETERS
    ) -> None:
        self.xp, self.size, self.length, self.parameters = content.xp, size, length, parameters
        self.content = content.fitted(self.xp.multiply(length, size))

    @cached_property
    def segments(self) -> Segments:  # type: ignore[override]
        return Segments(self.xp, self.xp.full(self.length, self.size))

    def _type(self) -> Type:
        return RegularType(self.content.type, self.size, self.parameters)

    def take(self, index: Buffer) -> Regular:
        xp, length = self.xp, self.xp.length(index)
        if self.size != 1:
            item = xp.arange(xp.multiply(length, self.size))
            start = xp.multiply(xp.take(index, xp.floor_divide(item, self.size)), self.size)
            index = xp.add(start, xp.remainder(item, self.size))
        return Regular(self.content.take(index), self.size, length, self.parameters)


class Repeats(NamedTuple):
    """Says that some records are copies of others, as the slots of combinations are.

    Attributes:
        records: The original records.
        indexes: The takes that lead from the originals to the copies, in order.
        results: What has been computed from the originals, by the function that computed it.
    """

    records: Record
    indexes: tuple[Buffer, ...]
    results: dict[Callable[..., object], Sequence[Layout]]


_about_to_repeat: weakref.WeakValueDictionary[int, Record] = weakref.WeakValueDictionary()
"""Marked records in use, by the id of their originals, so that pairs and triplets share results."""


class Record(Layout):
    """Named fields of one length. The fields of a tuple are named ``"0"``, ``"1"``, and so on.

    A take is applied to a field only when that field is asked for, so selecting rows costs the
    same however many fields there are.
    """

    link: Record | None = None
    """Where each record came from: see `serrate.layouts.links`."""

    repeats: Repeats | None = None
    """Set on the slots of combinations: see `serrate.algorithms.structure.repeated_records`."""

    unseen: Buffer | None = None
    """Stands for any fields that a file has beyond the type's: see `serrate.layouts.unseen`."""

    def __init__(
        self,
        xp: NumpyLike,
        contents: Mapping[str, Layout],
        length: Scalar,
        parameters: Parameters = NO_PARAMETERS,
        is_tuple: bool = False,
    ) -> None:
        self.xp, self.length, self.parameters, self.is_tuple = xp, length, parameters, is_tuple
        self._ready = {name: content.fitted(length) for name, content in contents.items()}
        self._types = {name: content.type for name, content in contents.items()}
        self._pending: tuple[Record, Buffer] | None = None

    @property
    def fields(self) -> Sequence[str]:
        """The names of the fields, in order."""
        return tuple(self._types)

    def __contains__(self, name: str) -> bool:
        return name in self._types

    def field(self, name: str) -> Layout:
        """Return one field."""
        record, indexes = self, []
        while name not in record._ready and record._pending is not None:
            record, index = record._pending
            indexes.append(index)
        content = record._ready[name]
        for index in reversed(indexes):
            content = content.take(index)
        self._ready[name] = content
        return content

    def _type(self) -> Type:
        return RecordType(self._types, self.is_tuple, self.parameters)

    def take(self, index: Buffer) -> Record:
        other = self._copy()
        other.length, other._ready, other._pending = self.xp.length(index), {}, (self, index)
        if self.link is not None:
            other.link = self.link.take(index)
        if self.repeats is not None:
            other.repeats = self.repeats._replace(indexes=(*self.repeats.indexes, index))
        if self.unseen is not None:
            other.unseen = self.xp.take(self.unseen, index)
        return other

    def with_parameters(self, parameters: Parameters) -> Self:
        other = super().with_parameters(parameters)
        other.repeats = None
        return other

    def about_to_repeat(self) -> Record:
        """Return the same records, marked so that any take from them keeps a `Repeats`."""
        if (other := _about_to_repeat.get(id(self))) is None:
            other = self._copy()
            other.repeats = self.repeats or Repeats(self, (), {})
            # Buffers that have values could be changed in place, which would outdate the results.
            if self.repeats is None and self.xp.known(self.length) is None:
                _about_to_repeat[id(self)] = other
        return other

    def with_link(self, link: Record | None) -> Record:
        """Return the same records with another link, or none."""
        other = self._copy()
        other.link = link
        return other

    def with_unseen(self, unseen: Buffer | None) -> Record:
        """Return the same records with another `unseen` buffer, or none."""
        if unseen is self.unseen:
            return self
        other = self._copy()
        other.unseen = unseen
        return other

    def select(self, names: Sequence[str]) -> Record:
        """Return a record of some of the fields."""
        ready = {name: self._ready[name] for name in names if name in self._ready}
        return self._changed({name: self._types[name] for name in names}, ready).with_unseen(None)

    def with_field(self, name: str, content: Layout) -> Record:
        """Return a record with one field added, or replaced where it stands."""
        ready = {**self._ready, name: content.fitted(self.length)}
        other = self._changed({**self._types, name: content.type}, ready)
        other.is_tuple = self.is_tuple and (name in self or name == str(len(self._types)))
        return other

    def map(self, change: Callable[[Layout], Layout]) -> Record:
        """Return a record with each field changed, but not in length."""
        contents = {name: change(self.field(name)) for name in self._types}
        changed = Record(self.xp, contents, self.length, self.parameters, self.is_tuple)
        return changed.with_link(self.link).with_unseen(self.unseen)

    def _changed(self, types: dict[str, Type], ready: dict[str, Layout]) -> Record:
        other = self.with_parameters(self.parameters)
        other._types, other._ready = types, ready
        if len(ready) == len(types):
            other._pending = None
        return other


class Option(Layout):
    """Items that may be missing: a mask, true where the content's item is present."""

    def __init__(
        self, valid: Buffer, content: Layout, parameters: Parameters = NO_PARAMETERS
    ) -> None:
        self.xp, self.parameters = content.xp, parameters
        self.length = self.xp.length(valid)
        content = content.fitted(self.length)
        if isinstance(content, Option):
            valid, content = self.xp.logical_and(valid, content.valid), content.content
        self.valid: Buffer = valid
        self.content: Layout = content

    @classmethod
    def from_index(cls, index: Buffer, content: Layout) -> Option:
        """Return the content's items at some positions, missing where those are negative."""
        return cls(content.xp.greater(index, MISSING), content.take(index))

    @classmethod
    def unmasked(cls, content: Layout) -> Option:
        """Return the same items, with a type that allows missing ones."""
        return cls(content.xp.full(content.length, True), content)

    def _type(self) -> Type:
        return OptionType(self.content.type, self.parameters)

    def take(self, index: Buffer) -> Option:
        # Filling with True lets a mask that is all true stay a constant.
        valid = self.xp.take(self.valid, index, True)
        return Option(valid, self.content.take(index), self.parameters)

    def with_content(self, content: Layout) -> Option:
        """Return the same mask over another content of the same length."""
        return Option(self.valid, content, self.parameters)


class Union(Layout):
    """Items of several types: for each, an int8 tag that says which content holds it.

    No content is an option or a union; `serrate.algorithms.merge.union_of` sees to that.
    """

    def __init__(
        self, tags: Buffer, contents: Sequence[Layout], parameters: Parameters = NO_PARAMETERS
    ) -> None:
        self.xp, self.tags, self.parameters = contents[0].xp, tags, parameters
        self.length = self.xp.length(tags)
        self.contents = tuple(content.fitted(self.length) for content in contents)

    def _type(self) -> Type:
        return UnionType(tuple(content.type for content in self.contents), self.parameters)

    def take(self, index: Buffer) -> Union:
        contents = [content.take(index) for content in self.contents]
        return Union(self.xp.take(self.tags, index), contents, self.parameters)

    def holds(self, tag: int) -> Buffer:
        """Return a mask of the items that one content holds."""
        return self.xp.equal(self.tags, tag)


def lists_of(
    segments: Segments, content: Layout, size: int | None, parameters: Parameters = NO_PARAMETERS
) -> Lists:
    """Return lists that lie end to end: regular ones if they are known to have one size."""
    if size is None:
        return List(segments, content, parameters)
    return Regular(content, size, content.xp.length(segments.counts), parameters)


def masked(valid: Buffer | None, content: Layout) -> Layout:
    """Return the content, as an option if there is a mask."""
    return content if valid is None else Option(valid, content)


def unmask(layout: Layout) -> tuple[Buffer | None, Layout]:
    """Return a layout's mask, if it is an option, and its content."""
    return (layout.valid, layout.content) if isinstance(layout, Option) else (None, layout)


def both(xp: NumpyLike, first: Buffer | None, second: Buffer | None) -> Buffer | None:
    """Return where two masks both hold. None stands for a mask that always does."""
    if first is None or second is None:
        return second if first is None else first
    return xp.logical_and(first, second)


def with_shape(flat: Layout, shape: Sequence[Any]) -> Layout:
    """Return items nested in regular lists. All but the first size must be Python ints."""
    for axis in range(len(shape) - 1, 0, -1):
        flat = Regular(flat, shape[axis], flat.xp.multiply(shape[0], math.prod(shape[1:axis])))
    return flat
