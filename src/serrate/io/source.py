"""Files of any format as a source: how they are cut into partitions, and how one is read."""

from __future__ import annotations

import dataclasses
import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from serrate.io.border import Border, require_counts
from serrate.io.errors import UnreadableFileError, reading
from serrate.io.files import File
from serrate.io.schemas import Arrange
from serrate.io.stored import CHUNK_ROWS, Buffers, StoredFile, leaves_to_read, steps
from serrate.io.view import Origins, View
from serrate.layouts.buffers import BufferKey, Path
from serrate.layouts.types import Type
from serrate.partitions.source import Chunk, Reader, Source

Open: TypeAlias = Callable[[File], StoredFile]

ROWS_PER_PARTITION = 250_000
MANY_FILES = 100
"""With this many files there are tasks enough, and by default none is split."""


class Part(NamedTuple):
    """Part ``k`` of a file that is cut into ``parts``. Only a worker knows which rows those are."""

    file: File
    k: int
    parts: int

    def rows(self, stored: StoredFile) -> tuple[int, int]:
        """Return the part's first row and its end: the boundaries nearest to an even share."""
        if self.parts == 1:
            return 0, stored.rows
        boundaries = stored.boundaries()

        def cut(k: int) -> int:
            target = k * stored.rows // self.parts
            after = bisect_left(boundaries, target)
            return min(boundaries[max(after - 1, 0) : after + 1], key=lambda at: abs(at - target))

        return cut(self.k), cut(self.k + 1)


class FileSource(Source):
    """Files of one format, whose type and number of parts are those of the first."""

    def __init__(
        self,
        format: str,
        open: Open,
        files: Sequence[File],
        columns: str | Sequence[str] | None = None,
        arrange: Arrange | None = None,
        rows_per_partition: int | None = None,
    ) -> None:
        patterns = _patterns(columns)
        step = _partition_rows(rows_per_partition, len(files))
        with closing(open(files[0])) as first, reading(files[0].name):
            stored_type = first.row_type()
            self._leaves = first.leaves(stored_type)
            self._parts = 1
            if step is not None and first.rows > step:
                self._parts = max(1, min(-(-first.rows // step), len(first.boundaries()) - 1))
            version = None if first.file.is_local else first.file.system.info(first.file.path)
        if files[0].tree != first.file.tree:
            files = [dataclasses.replace(f, tree=f.tree or first.file.tree) for f in files]
        self._format, self._open, self._files = format, open, files
        self._view = View(stored_type, arrange)
        if patterns is not None:
            self._view.select(patterns, first.refused)
        self.type = self._view.type
        self.npartitions = len(files) * self._parts
        systems = list({file.system: None for file in files})
        identity = (
            (format, str(self.type), self._view.fields, self._parts, first.rows, version),
            [(file.name, file.tree, file.stamp()) for file in files],
            [system.storage_options for system in systems],
        )
        self.token = hashlib.blake2b(repr(identity).encode(), digest_size=16).hexdigest()

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        expected, origins = self._view.plan(keys, self._leaves)
        leaves = leaves_to_read(_stored_keys(origins), self._leaves)
        return FileReader(self._open, expected, origins, frozenset(leaves))

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Part]:
        return [Part(file, k, self._parts) for file in self._files for k in range(self._parts)]

    def describe(self) -> str:
        others = len(self._files) - 1
        more = f" and {others} more file{'s' * (others > 1)}" if others else ""
        return f"{self._format} {self._files[0].name}{more}"

    def structure_columns(self, keys: Sequence[BufferKey]) -> Sequence[str]:
        _, origins = self._view.plan(keys, self._leaves)
        values = {origins[key][0].path for key in keys if key.role == "data"}
        leaves = leaves_to_read(_stored_keys(origins), self._leaves)
        return sorted({self._leaves[path].name for path in leaves if path not in values})


@dataclasses.dataclass(frozen=True)
class FileReader:
    """Streams some buffers from a part of a file.

    Attributes:
        expected: The type of the stored columns that are needed.
        preferred: The leaves that would be read from the first file, and so are from the others.
    """

    open: Open
    expected: Type
    origins: Origins
    preferred: frozenset[Path]

    def __call__(self, part: Part) -> Iterator[Chunk]:
        name = part.file.name
        with closing(self.open(part.file)) as stored:
            with reading(name):
                start, stop = part.rows(stored)
                if start == stop:
                    return
                found = stored.row_type([str(step) for step in steps(self.expected)])
            border = Border(stored, found, self.expected, _stored_keys(self.origins))
            for rows, buffers in self._stream(stored, border, start, stop):
                buffers = border.admit(rows, buffers)
                yield Chunk(rows, self._arranged(buffers, name, start), name, start)
                start += rows
        if start != stop:
            raise UnreadableFileError(name, f"its data ends at row {start}, not at row {stop}")

    def _stream(
        self, stored: StoredFile, border: Border, start: int, stop: int
    ) -> Iterator[tuple[int, Buffers]]:
        with reading(stored.file.name):
            leaves = leaves_to_read(border.keys, stored.leaves(border.found), self.preferred)
            if leaves:
                yield from stored.read(border.found, border.keys, leaves, start, stop)
            else:
                for at in range(start, stop, CHUNK_ROWS):
                    yield min(CHUNK_ROWS, stop - at), {}

    def _arranged(self, buffers: Buffers, file: str, first_row: int) -> Buffers:
        """Return stored buffers under the keys asked for, once siblings are seen to agree."""
        arranged = {}
        for key, (origin, *siblings) in self.origins.items():
            if origin not in buffers:
                continue
            arranged[key] = buffer = buffers[origin]
            if key.role != origin.role:
                require_counts(buffer, file, origin.column)
            for sibling in siblings:
                if not np.array_equal(buffers[sibling], buffer):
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


def _partition_rows(rows_per_partition: int | None, files: int) -> int | None:
    if rows_per_partition is None:
        return ROWS_PER_PARTITION if files < MANY_FILES else None
    is_integer = isinstance(rows_per_partition, Integral) and rows_per_partition is not True
    if not is_integer or rows_per_partition < 1:
        raise ValueError(
            f"rows_per_partition must be a positive integer, not {rows_per_partition!r}\n"
            "Give a number of rows, or None for the default."
        )
    return int(rows_per_partition)
