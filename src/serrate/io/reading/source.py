"""Files of any format as the source of a lazy array.

Making the array opens only the first file, so that it is quick even for thousands of them. That
`Survey` gives the type of the rows, and the number of partitions that every file is cut into.

The other files are first opened by the tasks that read them. There, a `FileReader` finds the
partition's rows, checks the file against the expected type, and yields chunks, with defaults filled
in for any columns that the file lacks.
"""

from __future__ import annotations

import dataclasses
import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from serrate.execution.source import Bulk, Chunk, Reader, Source
from serrate.io.errors import UnreadableFileError, reading
from serrate.io.files.paths import File
from serrate.io.reading.provenance import PROVENANCE, WithProvenance
from serrate.io.reading.type_check import TypeCheck, length_at, require_counts
from serrate.io.schema.arrangement import Origins
from serrate.io.schema.defaults import Default, arrangement_with_defaults, has_path
from serrate.io.schema.registry import Arrange
from serrate.io.stored import CHUNK_ROWS, StoredFile, StoredLeaf, Wanted, leaves_to_read, repeated
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import Type

Open: TypeAlias = Callable[[File], StoredFile]

LEAST_ROWS, MOST_ROWS = 250_000, 2_000_000
"""The range of a partition's default size. Larger ones mean fewer tasks, and longer GPU tiles."""
ENOUGH_PARTITIONS = 100
"""Default partitions grow so that a job has about this many. With as many files, none is cut."""


class FilePartition(NamedTuple):
    """Partition ``k`` of the ``parts`` that a file is cut into. A worker finds out its rows."""

    file: File
    k: int
    parts: int

    def rows(self, stored: StoredFile) -> tuple[int, int]:
        """Return the start and stop rows: the file's boundaries that are nearest to an even cut."""
        if self.parts == 1:
            return 0, stored.rows
        boundaries = stored.boundaries()

        def cut(k: int) -> int:
            target = k * stored.rows // self.parts
            after = bisect_left(boundaries, target)
            return min(boundaries[max(after - 1, 0) : after + 1], key=lambda at: abs(at - target))

        return cut(self.k), cut(self.k + 1)


class Survey(NamedTuple):
    """What is learned by opening the first file.

    Attributes:
        refused: The columns that are not supported, with the reason for each.
        parts: How many partitions to cut each file into.
        tree: The tree that was found, if it is a ROOT file.
        version: What a remote file system reports about the file, so that a change is noticed.
    """

    type: Type
    leaves: Mapping[Path, StoredLeaf]
    refused: Mapping[str, str]
    parts: int
    tree: str | None
    version: object

    @classmethod
    def of(cls, open: Open, file: File, rows_per_partition: int | None, files: int) -> Survey:
        """Survey ``file``, which is the first of a source with ``files`` files in all."""
        with closing(open(file)) as stored, reading(file.name):
            type = stored.row_type()
            leaves = stored.leaves(type)
            parts = _count_parts(stored, rows_per_partition, files)
            version = None if file.is_local else file.system.info(file.path)
            return cls(type, leaves, dict(stored.refused), parts, stored.file.tree, version)


class FileSource(Source):
    """Files of one format. The first decides the type, and how many partitions each is cut into."""

    def __init__(
        self,
        format: str,
        open: Open,
        files: Sequence[File],
        columns: str | Sequence[str] | None = None,
        arrange: Arrange | None = None,
        rows_per_partition: int | None = None,
        defaults: Mapping[str, Any] | None = None,
        survey: Survey | None = None,
    ) -> None:
        patterns = _patterns(columns)
        first = survey or Survey.of(open, files[0], partition_rows(rows_per_partition), len(files))
        stored_type, self._leaves, self._parts = first.type, first.leaves, first.parts
        if files[0].tree != first.tree:
            files = [dataclasses.replace(f, tree=f.tree or first.tree) for f in files]
        self._format, self._open, self._files = format, open, files
        self._arrangement, self._defaults = arrangement_with_defaults(
            stored_type, arrange, defaults
        )
        if patterns is not None:
            self._arrangement.select(patterns, first.refused)
        self.type = self._arrangement.type
        self.npartitions = len(files) * self._parts
        systems = list({file.system: None for file in files})
        identity = (
            (format, str(self.type), self._arrangement.fields, self._parts, first.version),
            [(default.path, default.value) for default in self._defaults],
            [(file.name, file.tree, file.folders, file.stamp()) for file in files],
            open if dataclasses.is_dataclass(open) else None,
            [system.storage_options for system in systems],
        )
        self.token = hashlib.blake2b(repr(identity).encode(), digest_size=16).hexdigest()

    @property
    def files(self) -> Sequence[File]:
        """The files, in the order of their rows."""
        return self._files

    @property
    def opener(self) -> Open:
        """What opens a file of this format, with these options."""
        return self._open

    def descriptions(self) -> dict[str, str]:
        """Open the first file, and return what it says about each column."""
        with closing(self._open(self._files[0])) as stored, reading(stored.file.name):
            return stored.descriptions()

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        expected, origins = self._plan(keys)
        leaves = leaves_to_read(_stored_keys(origins), self._leaves)
        defaults = tuple(each for each in self._defaults if any(map(each.covers, keys)))
        reader = FileReader(self._open, expected, origins, frozenset(leaves), defaults)
        added = [key for key in keys if key in PROVENANCE]
        return WithProvenance(reader, added) if added else reader

    def _plan(self, keys: Sequence[BufferKey]) -> tuple[Type, Origins]:
        optional = {each.stored[0][0] for each in self._defaults if len(each.path) > 1}
        return self._arrangement.plan(
            [key for key in keys if key not in PROVENANCE], self._leaves, optional
        )

    def stored_bytes(self, keys: Sequence[BufferKey], file: File | None = None) -> int:
        """Return the bytes that reading some buffers takes from a file: by default, the first."""
        expected, origins = self._plan(keys)
        with closing(self._open(file or self._files[0])) as stored, reading(stored.file.name):
            return stored.bytes_to_read(stored.type_for(expected, {}), _stored_keys(origins))

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[FilePartition]:
        return [
            FilePartition(file, k, self._parts) for file in self._files for k in range(self._parts)
        ]

    def describe(self) -> str:
        others = len(self._files) - 1
        more = f" and {others} more file{'s' * (others > 1)}" if others else ""
        return f"{self._format} {self._files[0].name}{more}"

    def structure_columns(self, keys: Sequence[BufferKey]) -> Sequence[str]:
        _, origins = self._plan(keys)
        values = {origins[key][0].path for key in origins if key.role == "data"}
        leaves = leaves_to_read(_stored_keys(origins), self._leaves)
        return sorted({self._leaves[path].name for path in leaves if path not in values})


@dataclasses.dataclass(frozen=True)
class FileReader:
    """Reads some buffers from one partition of a file, chunk by chunk.

    Attributes:
        expected: The type of the stored columns that are needed.
        origins: The stored buffers that each wanted buffer comes from.
        preferred: The leaves that would be read from the first file. Where there is a choice, the
            same ones are read from the other files.
    """

    open: Open
    expected: Type
    origins: Origins
    preferred: frozenset[Path]
    defaults: tuple[Default, ...] = ()

    def __call__(self, partition: FilePartition, bulk: Bulk) -> Iterator[Chunk]:
        name = partition.file.name
        with closing(self.open(partition.file)) as stored:
            with reading(name):
                start, stop = partition.rows(stored)
                if start == stop:
                    return
                absent, found = self._survey(stored)
            origins = self._origins_without(absent, found)
            check = TypeCheck(stored, found, self.expected, _stored_keys(origins))
            for rows, buffers in self._stream(stored, check, start, stop, bulk(stop - start)):
                buffers = self._arranged(origins, check.admit(rows, buffers), name, start)
                for default in absent:
                    one = {key: x for key, x in default.buffers.items() if key in self.origins}
                    buffers |= repeated(one, length_at({(): rows}, buffers, default.path))
                yield Chunk(rows, buffers, name, start, stop - start - rows)
                start += rows
        if start != stop:
            raise UnreadableFileError(name, f"its data ends at row {start}, not at row {stop}")

    def _survey(self, stored: StoredFile) -> tuple[list[Default], Type]:
        """Return the defaults that a file needs, and its own type for the expected columns.

        A default for a field inside another defaulted field is left out.
        """
        values = {each.stored[0]: each.value for each in self.defaults if len(each.stored) == 1}
        found = stored.type_for(self.expected, values)
        absent: list[Default] = []
        for default in sorted(self.defaults, key=lambda default: len(default.path)):
            if any(outer.covers(BufferKey(default.path, "data")) for outer in absent):
                continue
            columns = {str(path[0]) for path in default.stored}
            own = found if len(columns) == 1 else stored.row_type(columns)
            is_there = any(has_path(own, path) for path in default.stored)
            if not is_there and columns.isdisjoint(stored.refused):
                absent.append(default)
        return absent, found

    def _origins_without(self, absent: Sequence[Default], found: Type) -> Origins:
        """Return the origins of the buffers that come from the file, and not from defaults."""
        if not absent:
            return self.origins
        origins = {}
        for key, stored in self.origins.items():
            if any(default.covers(key) for default in absent):
                continue
            gone = [path for default in absent for path in default.stored]
            # A column that is absent cannot supply the masks or the counts above it either.
            kept = [
                each
                for each in stored
                if has_path(found, each.path)
                or not any(path[: len(each.path)] == each.path for path in gone)
            ]
            if kept or key.role != "valid":
                origins[key] = kept or stored
        return origins

    def _stream(
        self, stored: StoredFile, check: TypeCheck, start: int, stop: int, bulk_bytes: int
    ) -> Iterator[tuple[int, Buffers]]:
        with reading(stored.file.name):
            leaves = leaves_to_read(check.keys, stored.leaves(check.found), self.preferred)
            if leaves:
                yield from stored.read(
                    Wanted(check.found, check.keys, leaves, start, stop, bulk_bytes)
                )
            else:
                for at in range(start, stop, CHUNK_ROWS):
                    yield min(CHUNK_ROWS, stop - at), {}

    def _arranged(self, origins: Origins, buffers: Buffers, file: str, first_row: int) -> Buffers:
        """Return stored buffers under the keys that were asked for.

        The columns of a collection each have their own list lengths, which are checked to be equal.
        """
        arranged = {}
        for key, (origin, *siblings) in origins.items():
            if origin not in buffers:
                continue
            arranged[key] = buffer = buffers[origin]
            if key.role != origin.role:
                require_counts(buffer, file, origin.column)
            for sibling in siblings:
                if buffers[sibling] is not buffer and not np.array_equal(buffers[sibling], buffer):
                    row = int(np.argmax(buffers[sibling] != buffer))
                    raise ValueError(
                        f"columns {origin.column!r} and {sibling.column!r} have lists of "
                        f"{buffer[row]} and {buffers[sibling][row]} items, "
                        f"so they are not one collection\n  in {file}, row {first_row + row}\n"
                        "Read the file without a schema, or with one that keeps them apart."
                    )
        return arranged


def _stored_keys(origins: Origins) -> list[BufferKey]:
    return list(dict.fromkeys(key for keys in origins.values() for key in keys))


def _patterns(columns: str | Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    patterns = [columns] if isinstance(columns, str) else list(columns)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError('columns must be strings\nGive names or globs, such as ["Jet.pt", "MET*"].')
    return patterns


def _count_parts(first: StoredFile, rows_per_partition: int | None, files: int) -> int:
    """Return how many parts to cut each of some files into, taking all to be like the first."""
    if rows_per_partition is not None:
        return first.count_parts(rows_per_partition)
    if files >= ENOUGH_PARTITIONS:
        return 1
    even_share = first.likely_rows() * files // ENOUGH_PARTITIONS
    return first.count_parts(min(max(even_share, LEAST_ROWS), MOST_ROWS))


def partition_rows(rows_per_partition: int | None) -> int | None:
    """Return ``rows_per_partition`` as an int or None. Raise unless it is positive or None."""
    if rows_per_partition is None:
        return None
    is_integer = isinstance(rows_per_partition, Integral) and rows_per_partition is not True
    if not is_integer or rows_per_partition < 1:
        raise ValueError(
            f"rows_per_partition must be a positive integer, not {rows_per_partition!r}\n"
            "Give a number of rows, or None for the default."
        )
    return int(rows_per_partition)
