"""One JSON file, seen as rows of a type."""

from __future__ import annotations

import functools
import uuid
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from serrate.interop.python.converter import Converter, MisfitError
from serrate.io.errors import reading
from serrate.io.files.paths import File
from serrate.io.files.streams import compression_of
from serrate.io.json.text import START, Mark, Rows, block_starts, blocks, document, misfit, parsed
from serrate.io.stored import StoredFile, StoredLeaf, Wanted, inner_types, keys_in, leaf_paths
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import RecordType, Type, required


@dataclass(frozen=True)
class JsonOpener:
    """Opens files that are to have one type.

    Attributes:
        is_sampled: Whether the type was inferred, and not given.
        is_whole: Whether the type should have every field, so that an unknown one is an error.
        call: Identifies the reader's call. Cached row counts are not shared between calls, since a
            remote file may have changed in between.
    """

    type: Type
    line_delimited: bool
    is_sampled: bool
    is_whole: bool
    call: uuid.UUID = field(default_factory=uuid.uuid4, repr=False)

    def __call__(self, file: File) -> JsonFile:
        return JsonFile(file, self)


class JsonFile(StoredFile):
    """An open JSON file. JSON declares no types, so each value is checked as it is converted."""

    def __init__(self, file: File, format: JsonOpener) -> None:
        self.file, self.refused, self._format = file, {}, format
        self._defaults: dict[Path, Any] = {}
        with reading(file.name):
            file.system.invalidate_cache(file.path)
            self._details = file.system.info(file.path)

    @functools.cached_property
    def _marks(self) -> list[Mark]:
        return block_starts(
            self.file, (self.file.stamp(), self._details["size"], self._format.call)
        )

    @functools.cached_property
    def rows(self) -> int:  # type: ignore[override]
        if self._format.line_delimited:
            return self._marks[-1].row
        return sum(len(rows.values) for rows in document(self.file))

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        return self._format.type

    def type_for(self, expected: Type, defaults: Mapping[Path, Any]) -> Type:
        for path in defaults:
            outer = expected
            for depth, component in enumerate(path[:-1], 1):
                outer = inner_types(outer).get(component, outer)
                if isinstance(outer, RecordType):
                    self._defaults[path[:depth]] = {}
        self._defaults.update(defaults)
        return expected

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {path: StoredLeaf(BufferKey(path, "data").column, 0) for path in leaf_paths(type)}

    def bytes_to_read(self, type: Type, keys: Collection[BufferKey]) -> int:
        return int(self._details["size"] or 0)

    @functools.cached_property
    def _extrapolated(self) -> tuple[int, int]:
        """The numbers of rows and blocks, judged by the first block; 1, 1 if it cannot be cut."""
        if not self._format.line_delimited or compression_of(self.file):
            return 1, 1
        _, first = next(blocks(self.file, START), (None, Mark(0, 1, 1)))
        size = self._details["size"] or 0
        return first.row * size // first.byte, -(-size // first.byte)

    def likely_rows(self) -> int:
        return self._extrapolated[0]

    def count_parts(self, rows_per_part: int) -> int:
        rows, block_count = self._extrapolated
        return max(1, min(-(-rows // rows_per_part), block_count))

    def boundaries(self) -> Sequence[int]:
        if self._format.line_delimited and not compression_of(self.file):
            return sorted({mark.row for mark in self._marks})
        return [0, self.rows]

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        type, keys, _, start, stop, _ = wanted
        paths = {key.path[:depth] for key in keys for depth in range(len(key.path) + 1)}
        closed = _whole_records(self._format.type, set(keys)) if self._format.is_whole else ()
        may_round = not self._format.is_sampled
        convert = Converter(keys, paths, self._defaults, closed, may_round, is_from_text=True)
        for values, lines in self._between(start, stop):
            try:
                buffers = convert(values, type)
            except MisfitError as error:
                raise misfit(self.file, lines[error.row], error, self._remedy(error)) from None
            yield len(values), buffers

    def _between(self, start: int, stop: int) -> Iterator[Rows]:
        if not self._format.line_delimited:
            yield from document(self.file)
            return
        first = self._marks[bisect_left(self._marks, start, key=lambda mark: mark.row)]
        for lines, mark in blocks(self.file, first):
            yield parsed(self.file, lines)
            if mark.row >= stop:
                return

    def _remedy(self, error: MisfitError) -> str:
        if str(error).endswith("is absent"):
            return "Give the reader a value for it in defaults=, or make it an option in type=."
        if self._format.is_sampled:
            return "The type came from the first rows. Give one that fits them all, with type=."
        return "Correct the data, or give a type= that fits it."


def _whole_records(type: Type, keys: set[BufferKey], path: Path = ()) -> set[Path]:
    """Return the records that are read whole, and so would lose a field that the type lacks."""
    is_record = isinstance(required(type), RecordType)
    found = {path} if is_record and keys.issuperset(keys_in(required(type), path)) else set()
    for component, content in inner_types(type).items():
        found |= _whole_records(content, keys, (*path, component))
    return found
