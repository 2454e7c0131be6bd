"""Reading one partition of a file, on a worker: its rows, its type, its defaults and its chunks."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from serrate.execution.skipping.screen import Screen, Statistics, statistics_of_one
from serrate.execution.source import Bulk, Chunk
from serrate.io.copied import Copied
from serrate.io.errors import UnreadableFileError, WrongTypeError, has_stalled, reading
from serrate.io.files.paths import File
from serrate.io.reading.dictionaries import Dictionaries
from serrate.io.reading.skipping import Skipper
from serrate.io.reading.type_check import (
    HAS_VALUES,
    Rules,
    TypeCheck,
    length_at,
    require_counts,
    unknown_paths,
)
from serrate.io.schema.arrangement import Origins
from serrate.io.schema.defaults import Default, has_path, made_up_records
from serrate.io.stored import (
    CHUNK_ROWS,
    OPEN_END,
    Open,
    StoredFile,
    Wanted,
    leaves_to_read,
    repeated,
)
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import Type


class FilePartition(NamedTuple):
    """Partition ``k`` of the ``parts`` that a file is cut into. A worker finds out its rows."""

    file: File
    k: int
    parts: int

    def rows(self, stored: StoredFile, is_exact: bool = True) -> tuple[int, int]:
        """Return the start and stop rows, as `StoredFile.rows_of_part` does."""
        return stored.rows_of_part(self.k, self.parts, is_exact)

    def exact_rows(self, stored: StoredFile) -> tuple[int, int]:
        """Return the start and stop of just its own rows."""
        return self.rows(stored)

    @property
    def is_first(self) -> bool:
        """Whether it is the first of its file."""
        return self.k == 0


@dataclasses.dataclass(frozen=True)
class FileReader:
    """Reads some buffers from one partition of a file, chunk by chunk.

    Attributes:
        expected: The type of the stored columns that are needed.
        origins: The stored buffers that each wanted buffer comes from.
        preferred: The leaves that would be read from the first file. Where there is a choice, the
            same ones are read from the other files.
        coded: The strings that may be left as codes into a dictionary.
        allows_rows: False if the type of a row is unknown, as when only empty files were seen.
        can_skip: Whether to skip the rows that a task's `Screen` rejects.
        thorough: A reader that also reads the columns whose type is partly unknown, if there are
            any. Operations take it for granted that those have no values, and read nothing to find
            that out. So it is used instead for any file that may have such values.
    """

    open: Open
    expected: Type
    origins: Origins
    preferred: frozenset[Path]
    defaults: tuple[Default, ...]
    rules: Rules
    copied: Copied
    allows_rows: bool
    can_skip: bool
    thorough: FileReader | None = None
    coded: frozenset[Path] = frozenset()

    def __call__(self, partition: FilePartition, bulk: Bulk) -> Iterator[Chunk]:
        file, is_first, is_checked = partition.file, True, False
        try:
            for chunk in self._read(partition, bulk):
                # `head` may stop at any chunk. Each question to a server costs a round trip.
                if is_checked := file.is_local or is_first:
                    file.require_unchanged()
                is_first = False
                yield chunk
                del chunk  # So that its memory serves the next.
        except (UnreadableFileError, WrongTypeError) as error:
            # A change is the likelier cause of bytes that make no sense.
            if not has_stalled(error):
                file.require_unchanged()
            raise
        if not is_checked:
            file.require_unchanged()

    def _read(self, partition: FilePartition, bulk: Bulk) -> Iterator[Chunk]:
        with closing(self.open(partition.file)) as stored:
            if self.thorough is None or not _may_have_values(stored, self.thorough.expected):
                yield from self._chunks(stored, partition, bulk)
                return
            # A cut may rest on the very type that is in doubt, so this gets no `Screen`.
            for chunk in self.thorough._chunks(stored, partition, functools.partial(bulk)):
                wanted = {key: x for key, x in chunk.buffers.items() if key in self.origins}
                yield dataclasses.replace(chunk, buffers=wanted)

    def _chunks(self, stored: StoredFile, partition: FilePartition, bulk: Bulk) -> Iterator[Chunk]:
        name = partition.file.name
        with reading(name):
            start, stop = partition.rows(stored, is_exact=False)
            if start == stop:
                return
            absent, found = self._survey(stored)
            end = stop if stop != OPEN_END else start + stored.likely_rows() // partition.parts
            others = set(stored.column_names()) if self.copied.prefixes else set()
        origins = self._origins_without(absent, found)
        rows = _Rows(self, stored, found, origins, absent, self.origins.keys())
        rows.check.require_no_other_fields(self.copied, others)
        screen = bulk if self.can_skip and isinstance(bulk, Screen) else None
        if screen is None or screen.tests is None or rows.check.needs_all_rows:
            yield from rows.read(start, stop, bulk(max(end - start, 1)), end)
            return
        with reading(name):
            edges = [x for x in stored.boundaries() if start <= x <= stop]
        yield from Skipper(screen, rows, name, edges).chunks()

    def _coded_paths(self) -> dict[Path, Path]:
        """Return where the coded strings are stored, for those that no other field is read from."""
        uses = Counter(key for keys in self.origins.values() for key in keys)
        found = {path: self.origins[BufferKey(path, "counts")][0] for path in self.coded}
        return {path: key.path for path, key in found.items() if uses[key] == 1}

    def _survey(self, stored: StoredFile) -> tuple[list[Default], Type]:
        """Return the defaults that a file needs, and its own type for the expected columns.

        A default for a field inside another defaulted field is left out.
        """
        values = {each.stored[0]: each.value for each in self.defaults if len(each.stored) == 1}
        found = stored.type_for(self.expected, values, self.copied)
        absent: list[Default] = []
        for default in sorted(self.defaults, key=lambda default: len(default.path)):
            if any(outer.covers(BufferKey(default.path, "data")) for outer in absent):
                continue
            if self._is_inside_none(default.path, found):
                continue
            columns = {str(path[0]) for path in default.stored}
            own = found if len(columns) == 1 else stored.row_type(columns)
            is_there = any(has_path(own, path) for path in default.stored)
            if not is_there and columns.isdisjoint(stored.refused):
                absent.append(default)
        return absent, found

    @functools.cached_property
    def _made_up(self) -> set[Path]:
        paths = {path for default in self.defaults for path in default.stored}
        return made_up_records(self.expected, paths) if self.rules.absent_is_missing else set()

    @property
    def _collections(self) -> dict[Path, str]:
        """The collection that a schema has put each needed column or counter in."""
        counts = [(key, stored) for key, stored in self.origins.items() if key.role == "counts"]
        return {
            each.path: key.column
            for key, stored in counts
            for each in stored
            if len(key.path) == 1 and each.path != key.path
        }

    def _is_inside_none(self, path: Path, found: Type) -> bool:
        """Return whether a field is in a list or a record that is None, since a file lacks it."""
        above = (path[:depth] for depth in range(1, len(path)))
        return self.rules.absent_is_missing and any(
            not has_path(found, each) and each not in self._made_up for each in above
        )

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


class _Rows:
    """Some buffers of an open file, for any of its rows.

    Args:
        found: The file's own type for the reader's columns.
        origins: Of the ``wanted`` buffers that come from the file.
        absent: The defaults that the others come from.
    """

    def __init__(
        self,
        reader: FileReader,
        stored: StoredFile,
        found: Type,
        origins: Origins,
        absent: Sequence[Default],
        wanted: Collection[BufferKey],
    ) -> None:
        self._reader, self._stored, self._origins = reader, stored, origins
        self._absent, self._wanted = absent, wanted
        self._coded = {} if absent or wanted != reader.origins.keys() else reader._coded_paths()
        keys, allowed = keys_of_origins(origins), (reader.rules, reader._made_up)
        self.check = TypeCheck(stored, found, reader.expected, keys, *allowed, reader._collections)

    def only(self, keys: Collection[BufferKey]) -> _Rows | None:
        """Return a reader of fewer buffers, if these are all among its own."""
        if not all(key in self._wanted for key in keys):
            return None
        origins = {key: self._origins[key] for key in keys if key in self._origins}
        # A collection's counts come with each of its columns, so take them from one that is read.
        read = {x[0].path[:1] for key, x in origins.items() if key.role == "data"}
        origins = {
            k: [x for x in own if x.path[:1] in read] or own[:1] for k, own in origins.items()
        }
        return _Rows(self._reader, self._stored, self.check.found, origins, self._absent, [*keys])

    def statistics(self, keys: Collection[BufferKey], starts: Sequence[int]) -> list[Statistics]:
        """Return what is known of some buffers, from each of some boundaries to the next."""
        own = {key: self._origins[key][0] for key in keys if key in self._origins}
        own = {key: x for key, x in own.items() if x.role == key.role}
        constant: dict[BufferKey, Any] = {}
        for default in self._absent:
            constant |= statistics_of_one(default.buffers, filter(default.covers, keys))
        with reading(self._stored.file.name):
            found = self.check.statistics(own.values(), starts)
        return [constant | {k: each[x] for k, x in own.items() if x in each} for each in found]

    def read(
        self, start: int, stop: int, bulk_bytes: int, end: int
    ) -> Generator[Chunk, None, None]:
        """Yield the chunks between two boundaries. ``end - stop`` more rows will be read later."""
        name, check = self._stored.file.name, self.check
        dictionaries = Dictionaries(self._coded)
        for rows, own in self._stream(start, stop, bulk_bytes):
            if rows and not self._reader.allows_rows:
                check.refuse((), HAS_VALUES)
            own = check.admit(rows, own)
            buffers = self._arranged(own, name, start)
            in_use = dictionaries.move(own, buffers)
            for default in self._absent:
                one = {key: x for key, x in default.buffers.items() if key in self._wanted}
                if one:
                    buffers |= repeated(one, length_at({(): rows}, buffers, default.path))
            yield Chunk(rows, buffers, name, start, max(end - start - rows, 0), None, in_use)
            start += rows
        if stop not in (start, OPEN_END):
            raise UnreadableFileError(name, f"its data ends at row {start}, not at row {stop}")

    def _stream(self, start: int, stop: int, bulk_bytes: int) -> Iterator[tuple[int, Buffers]]:
        stored, found, keys = self._stored, self.check.found, self.check.keys
        with reading(stored.file.name):
            leaves = leaves_to_read(keys, stored.leaves(found), self._reader.preferred)
            must_see_rows = self._reader.copied.places and not stored.declares_type
            if leaves or stop == OPEN_END or must_see_rows:
                coded = {*self._coded.values()}
                yield from stored.read(Wanted(found, keys, leaves, start, stop, bulk_bytes, coded))
            else:
                for at in range(start, stop, CHUNK_ROWS):
                    yield min(CHUNK_ROWS, stop - at), {}

    def _arranged(self, buffers: Buffers, file: str, first_row: int) -> Buffers:
        """Return stored buffers under the keys that were asked for.

        The columns of a collection each have their own list lengths, which are checked to be equal.
        """
        arranged = {}
        for key, (origin, *siblings) in self._origins.items():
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


def _may_have_values(stored: StoredFile, expected: Type) -> bool:
    """Return whether a file may have values in a place where the expected type is unknown."""
    with reading(stored.file.name):
        found = stored.type_for(expected, {})
    return not stored.declares_type or any(
        has_path(found, path) and path not in unknown_paths(found)
        for path in unknown_paths(expected)
    )


def keys_of_origins(origins: Origins) -> list[BufferKey]:
    """Return the buffers of a file that some origins name."""
    return list(dict.fromkeys(key for keys in origins.values() for key in keys))
