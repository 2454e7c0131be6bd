"""The interface that each file format implements: one open file, seen as rows of a type.

A *path* leads from a row to a place in its type, and a *leaf* is a place that holds values. A
buffer is known by a path and a role. For rows of type ``{Jet: var * {pt: float32}}``:

    path ("Jet",)                  role "counts"    the number of jets in each row
    path ("Jet", Items(), "pt")    role "data"      the values of the leaf

Most formats keep the counts and the masks inside their leaves' columns, so a leaf may have to be
read even when its values are not wanted. `leaves_to_read` chooses which.
"""

from __future__ import annotations

import abc
import dataclasses
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.skipping.screen import Statistics
from serrate.io.copied import NOTHING_COPIED, Copied
from serrate.io.files.paths import File
from serrate.ir.functions import DType
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path, Variant, blank, to_buffers
from serrate.layouts.types import (
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
    required,
)

CHUNK_BYTES = 4 << 20
CHUNK_ROWS = 1 << 17
BULK_ROWS = 1 << 20

CODED_ROLES = ("codes", "dictionary counts", "dictionary data")

OPEN_END = 1 << 62
"""The ``stop`` of rows that will be counted only as they are read."""


class StoredLeaf(NamedTuple):
    """A leaf's size in the file, and the column that gives the counts and masks above it."""

    name: str
    size: int


class Wanted(NamedTuple):
    """What to read from a file.

    Attributes:
        type: The file's own type, for the columns that are needed.
        leaves: Those to read. Every key lies at or above one of them.
        start: The first row. Like ``stop``, it is one of the file's boundaries.
        bulk_bytes: The size of a GPU's tile, or 0 if the rows are for a CPU.
        coded: The strings that may be given as codes. The buffers at such a path then have the
            roles in `CODED_ROLES`, in place of the counts and the bytes.
    """

    type: Type
    keys: Collection[BufferKey]
    leaves: Sequence[Path]
    start: int
    stop: int
    bulk_bytes: int
    coded: Collection[Path] = ()


class StoredFile(abc.ABC):
    """An open file. Its methods may raise anything if the file is damaged.

    Attributes:
        refused: The columns that `row_type` left out as unsupported, with the reason for each.
        declares_type: Whether its type is known without reading its rows.
        has_other_trees: Whether the file may hold trees besides these rows.
        uuid: The identifier that the file holds, if its format has one.
    """

    file: File
    rows: int
    refused: dict[str, str]
    declares_type = True
    has_other_trees = False
    uuid: str | None = None

    @abc.abstractmethod
    def row_type(self, columns: Collection[str] | None = None) -> Type:
        """Return the type of a row, with every column, or with those of ``columns`` that exist."""

    def sampled_type(self, most_bytes: float) -> tuple[Type, bool]:
        """Return the type of a row, and whether it is known to hold for every row.

        Only a format that declares no types has to read rows, and then no more than so many bytes.
        """
        return self.row_type(), True

    def type_for(
        self, expected: Type, defaults: Mapping[Path, Any], copied: Copied = NOTHING_COPIED
    ) -> Type:
        """Return this file's own type for the columns of an ``expected`` type.

        In a format such as JSON, any single row may lack a field or have another. Such a format
        fills in ``defaults`` as it reads, and refuses the other fields that a copy would lose.
        """
        return self.row_type([str(name) for name in inner_types(expected)])

    def column_names(self) -> Collection[str]:
        """Return the names of all the columns, if the format declares them."""
        return list(map(str, inner_types(self.row_type())))

    def rows_of_part(self, k: int, parts: int, is_exact: bool = True) -> tuple[int, int]:
        """Return the start and stop of one of so many parts: the boundaries nearest an even cut.

        Unless ``is_exact``, the stop may be `OPEN_END`, and `read` then ends with the part.
        """
        if parts == 1:
            return 0, self.rows
        boundaries = self.boundaries()

        def cut(k: int) -> int:
            target = k * self.rows // parts
            after = bisect_left(boundaries, target)
            return min(boundaries[max(after - 1, 0) : after + 1], key=lambda at: abs(at - target))

        return cut(k), cut(k + 1)

    def descriptions(self) -> dict[str, str]:
        """Return the description of each column, by its dotted name, if the format stores any."""
        return {}

    def counters(self) -> dict[str, str]:
        """Return, for each column of lists that has one, the column that holds their lengths."""
        return {}

    def likely_rows(self) -> int:
        """Return about how many rows there are, without reading them to find out."""
        return self.rows

    def count_parts(self, rows_per_part: int) -> int:
        """Return how many parts to cut the file into."""
        if self.rows <= rows_per_part:
            return 1
        return max(1, min(-(-self.rows // rows_per_part), len(self.boundaries()) - 1))

    def sizes(self, type: Type) -> Mapping[Path, int]:
        """Return the bytes that each column of a type takes in the file, by path."""
        return {}

    def bytes_to_read(self, type: Type, keys: Collection[BufferKey]) -> int:
        """Return the stored bytes of the leaves that some buffers come from."""
        leaves = leaves_to_read(keys, self.leaves(type))
        read = {leaf[:depth] for leaf in leaves for depth in range(len(leaf) + 1)}
        return sum(size for path, size in self.sizes(type).items() if path in read)

    @abc.abstractmethod
    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        """Return the leaves of a type from `row_type`."""

    @abc.abstractmethod
    def boundaries(self) -> Sequence[int]:
        """Return the rows at which the file can be cut, from zero to `rows`."""

    @abc.abstractmethod
    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        """Yield the row count and the buffers of each chunk."""

    def statistics(
        self, type: Type, keys: Collection[BufferKey], starts: Sequence[int]
    ) -> Sequence[Statistics]:
        """Return what is known of some buffers, from each of some boundaries to the next."""
        return [{}] * len(starts)

    def close(self) -> None:  # noqa: B027
        """Release the file."""


Open: TypeAlias = Callable[[File], StoredFile]


def chunk_rows(rows: int, size: int, columns: int, bulk_bytes: int) -> int:
    """Return how many rows to put in a chunk, given that ``rows`` rows take ``size`` bytes."""
    if bulk_bytes:
        return max(1, min(BULK_ROWS, bulk_bytes * rows // max(size, 1)))
    # Small chunks stay in the cache, but Python spends some time on each column of each chunk.
    budget = CHUNK_BYTES * min(1 + columns // 16, 16)
    return max(1, min(CHUNK_ROWS, budget * rows // max(size, 1)))


def inner_types(type: Type) -> Mapping[str | Items | Variant, Type]:
    """Return the types directly inside a type, by the path component that leads to each."""
    match type:
        case OptionType():
            return inner_types(type.content)
        case ListType():
            return {Items(): type.content}
        case RegularType():
            return {Items(type.size): type.content}
        case RecordType():
            return type.contents  # type: ignore[return-value]
        case UnionType():
            return {Variant(tag): content for tag, content in enumerate(type.contents)}
    return {}


def type_at(type: Type, path: Path) -> Type:
    """Return the type at a path."""
    for component in path:
        type = inner_types(type)[component]
    return type


def leaf_paths(type: Type, path: Path = ()) -> Iterator[Path]:
    """Yield the path to each leaf of a type, in order."""
    inner = inner_types(type)
    if not inner and not isinstance(required(type), RecordType):
        yield path
    for component, content in inner.items():
        yield from leaf_paths(content, (*path, component))


def inner_names(type: Type) -> Iterator[str]:
    """Yield the dotted name of each leaf of a type that is within a record."""
    return filter(None, (BufferKey(path, "data").column for path in leaf_paths(type)))


def end_paths(type: Type, path: Path = ()) -> Iterator[Path]:
    """Yield the path to each leaf of a type, and to each record with no members.

    Such a record has no values, but it may be all there is to read for the lists that hold it.
    """
    inner = inner_types(type)
    if path and not inner:
        yield path
    for component, content in inner.items():
        yield from end_paths(content, (*path, component))


def with_dtypes(type: Any, dtypes: Mapping[Path, DType], path: Path = ()) -> Any:
    """Return a type with other dtypes for the leaves at some paths."""
    if isinstance(type, OptionType):
        return dataclasses.replace(type, content=with_dtypes(type.content, dtypes, path))
    inner = {k: with_dtypes(x, dtypes, (*path, k)) for k, x in inner_types(type).items()}
    if isinstance(type, RecordType):
        return dataclasses.replace(type, contents={str(k): x for k, x in inner.items()})
    if isinstance(type, ListType | RegularType):
        return dataclasses.replace(type, content=inner.popitem()[1])
    return dataclasses.replace(type, dtype=dtypes[path]) if path in dtypes else type


def leaves_to_read(
    keys: Iterable[BufferKey], leaves: Mapping[Path, StoredLeaf], preferred: Collection[Path] = ()
) -> list[Path]:
    """Return the leaves to read for some buffers: first for values, then for counts and masks.

    Counts and masks come from a leaf that is being read anyway if there is one, or else from a
    ``preferred`` leaf, or else from the smallest.
    """
    chosen: list[Path] = []
    covered: set[Path] = set()
    for path, role in sorted(keys, key=lambda key: (key.role != "data", -len(key.path))):
        if path in covered:
            continue
        # The file does not have this leaf. Its values come from a default.
        if role == "data" and path not in leaves:
            continue
        below = [path] if role == "data" else [p for p in leaves if p[: len(path)] == path]
        if below:
            leaf = min(below, key=lambda p: (p not in preferred, leaves[p].size))
            chosen.append(leaf)
            covered.update(leaf[:depth] for depth in range(len(leaf) + 1))
    return chosen


def widens(found: DType, expected: DType) -> bool:
    """Return whether every value of one dtype is exactly a value of another."""
    if found == expected:
        return True
    if found.kind in "iu" and expected.kind in "fc":
        # NumPy calls int64 to float64 safe.
        return 8 * found.itemsize <= np.finfo(expected).nmant
    return found.kind in "iufc" and expected.kind in "iufc" and np.can_cast(found, expected)


def keys_in(type: Type, path: Path = ()) -> list[BufferKey]:
    """Return the key of every buffer of a type that lies at a path."""
    keys = to_buffers(blank(NUMPY, type, 0))
    return [BufferKey((*path, *key.path), key.role) for key in keys]


def repeated(one: Buffers, times: int) -> Buffers:
    """Given the buffers of one item, return those of ``times`` copies of it."""
    return {key: np.tile(buffer, times) for key, buffer in one.items()}
