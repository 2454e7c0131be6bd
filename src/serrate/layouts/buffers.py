"""Converting between a layout and a dict of named flat buffers.

Sources, stages and results all exchange data in this form. ``[{"x": [1, 2]}, {"x": []}]`` is::

    BufferKey(("x",), "counts")        [2, 0]
    BufferKey(("x", Items()), "data")  [1, 2]

The buffers are packed and hold counts, not offsets, so those of consecutive runs of rows join by
plain concatenation.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Regular, Union
from serrate.layouts.segments import Segments
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
)

TAG: DType = np.dtype(np.int8)
UNSEEN = "unseen"
"""The role of a `Record.unseen` buffer."""


@dataclass(frozen=True)
class Items:
    """The part of a path that enters lists. ``size`` is None if their lengths vary."""

    size: int | None = None


@dataclass(frozen=True)
class Variant:
    """The part of a path that enters one content of a union."""

    tag: int


Path: TypeAlias = tuple[str | Items | Variant, ...]
"""The way from a row to some part of it. A string is a field; an option adds nothing."""


class BufferKey(NamedTuple):
    """A buffer's place, and its role there: ``data``, ``counts``, ``valid`` or ``tags``."""

    path: Path
    role: str

    @property
    def column(self) -> str:
        """The dotted name of the fields along the path."""
        return ".".join(part for part in self.path if isinstance(part, str))

    def __str__(self) -> str:
        return f"{self.role} of {self.column}" if self.column else self.role


Buffers: TypeAlias = dict[BufferKey, NDArray[Any]]
"""Host buffers, by key."""

Fetch: TypeAlias = Callable[[BufferKey, DType, Scalar], Buffer]
"""Returns the buffer with a key, given the dtype and the length that it must have."""


def to_buffers(layout: Layout, with_unseen: bool = False) -> dict[BufferKey, Buffer]:
    """Return a layout's packed buffers, outermost first.

    Whatever copies whole rows asks for them ``with_unseen``: see `serrate.layouts.unseen`.
    """
    return {key: x for key, x in _buffers(layout, ()) if with_unseen or key.role != UNSEEN}


def unseen_paths(keys: Iterable[BufferKey]) -> set[Path]:
    """Return the records whose `Record.unseen` buffers are among some keys."""
    return {key.path for key in keys if key.role == UNSEEN}


def _buffers(layout: Layout, path: Path) -> Iterator[tuple[BufferKey, Buffer]]:
    match layout:
        case Leaf(unknown=False):
            yield BufferKey(path, "data"), layout.data
        case Lists():
            if layout.size is None:
                yield BufferKey(path, "counts"), layout.counts
            yield from _buffers(layout.packed().content, (*path, Items(layout.size)))
        case Record():
            if layout.unseen is not None:
                yield BufferKey(path, UNSEEN), layout.unseen
            for name in layout.fields:
                yield from _buffers(layout.field(name), (*path, name))
        case Option():
            yield BufferKey(path, "valid"), layout.valid
            yield from _buffers(layout.content, path)
        case Union():
            yield BufferKey(path, "tags"), layout.tags
            for tag, content in enumerate(layout.contents):
                yield from _buffers(content, (*path, Variant(tag)))


def same_size_paths(layout: Layout) -> tuple[Path, ...]:
    """Return the paths of the lists marked `Segments.same_size`.

    Neither the type nor the buffers show that mark, so it has to be carried beside them.
    """
    lists = ((path, x) for path, x in _parts(layout, ()) if isinstance(x, Lists))
    return tuple(path for path, x in lists if x.size is None and x.segments.same_size)


def paths_with_unseen(layout: Layout) -> set[Path]:
    """Return the paths of the records that have a `Record.unseen` buffer."""
    return {
        path for path, x in _parts(layout, ()) if isinstance(x, Record) and x.unseen is not None
    }


def _parts(layout: Layout, path: Path) -> Iterator[tuple[Path, Layout]]:
    """Yield a layout and all those inside it. Unlike `_buffers`, this packs no lists."""
    yield path, layout
    match layout:
        case Lists():
            yield from _parts(layout.content, (*path, Items(layout.size)))
        case Record():
            for name in layout.fields:
                yield from _parts(layout.field(name), (*path, name))
        case Option():
            yield from _parts(layout.content, path)
        case Union():
            for tag, content in enumerate(layout.contents):
                yield from _parts(content, (*path, Variant(tag)))


def from_buffers(
    xp: NumpyLike,
    type: Type,
    length: Scalar,
    fetch: Fetch,
    path: Path = (),
    same_size: Container[Path] = (),
    unseen: Container[Path] = (),
) -> Layout:
    """Return the layout that has a type, a length, and the buffers that ``fetch`` gives."""

    def own(role: str, dtype: DType) -> Buffer:
        return fetch(BufferKey(path, role), dtype, length)

    def inner(content: Type, count: Scalar, *parts: str | Items | Variant) -> Layout:
        return from_buffers(xp, content, count, fetch, (*path, *parts), same_size, unseen)

    match type:
        case LeafType():
            return Leaf(xp, own("data", type.dtype), type.parameters)
        case ListType():
            segments = Segments(xp, own("counts", INDEX), same_size=path in same_size)
            return List(segments, inner(type.content, segments.total, Items()), type.parameters)
        case RegularType():
            content = inner(type.content, xp.multiply(length, type.size), Items(type.size))
            return Regular(content, type.size, length, type.parameters)
        case RecordType():
            fields = {name: inner(field, length, name) for name, field in type.contents.items()}
            record = Record(xp, fields, length, type.parameters, type.is_tuple)
            return record.with_unseen(
                own(UNSEEN, BOOL) if path in unseen and not type.is_tuple else None
            )
        case OptionType():
            return Option(own("valid", BOOL), inner(type.content, length), type.parameters)
        case UnionType():
            tags = own("tags", TAG)
            variants = [inner(each, length, Variant(k)) for k, each in enumerate(type.contents)]
            return Union(tags, variants, type.parameters)
    return Leaf.of_unknown(xp, length)


def blank(xp: NumpyLike, type: Type, length: Scalar) -> Layout:
    """Return items of a type that are all zero, empty or missing."""
    return from_buffers(xp, type, length, lambda key, dtype, count: xp.zeros(count, dtype))


def map_buffers(
    layout: Layout, xp: NumpyLike, length: Scalar, change: Callable[[Buffer], Buffer]
) -> Layout:
    """Return a layout of the same type on ``xp``, with each packed buffer changed."""
    buffers = to_buffers(layout, with_unseen=True)

    def fetch(key: BufferKey, _: DType, count: Scalar) -> Buffer:
        return xp.slice(change(buffers[key]), 0, count)

    same_size, unseen = same_size_paths(layout), unseen_paths(buffers)
    return from_buffers(xp, layout.type, length, fetch, same_size=same_size, unseen=unseen)


def join_buffers(
    layouts: Sequence[Layout], length: Scalar, join: Callable[[Sequence[Buffer]], Buffer]
) -> Layout:
    """Return the layout whose buffers each join those of some layouts of one type."""
    xp, type = layouts[0].xp, layouts[0].type
    parts = [to_buffers(layout, with_unseen=True) for layout in layouts]
    unseen = unseen_paths(key for part in parts for key in part)
    for layout, part in zip(layouts, parts, strict=True):
        if unseen and unseen_paths(part) != unseen:
            _add_blank_unseen(layout, part, unseen)

    def fetch(key: BufferKey, _: DType, count: Scalar) -> Buffer:
        return xp.slice(join([part[key] for part in parts]), 0, count)

    return from_buffers(xp, type, length, fetch, unseen=unseen)


def _add_blank_unseen(
    layout: Layout, buffers: dict[BufferKey, Buffer], paths: Container[Path]
) -> None:
    """Add to a layout's buffers a blank `Record.unseen` for each path that lacks one."""

    def fetch(key: BufferKey, dtype: DType, count: Scalar) -> Buffer:
        if key not in buffers:
            buffers[key] = layout.xp.zeros(count, dtype)
        return layout.xp.slice(buffers[key], 0, count)

    from_buffers(layout.xp, layout.type, layout.length, fetch, unseen=paths)
