"""One JSON file, seen as rows of a type."""

from __future__ import annotations

import contextlib
import functools
import math
import uuid
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from serrate.interop.arrow.arrays import buffers_from_arrow
from serrate.interop.python.converter import Converter, MisfitError
from serrate.io.copied import NOTHING_COPIED, Copied
from serrate.io.errors import UnreadableFileError, reading
from serrate.io.files.paths import File
from serrate.io.files.streams import compression_of, open_stream
from serrate.io.files.versions import version_of
from serrate.io.json import lines
from serrate.io.json.kept_blocks import kept_blocks, start_keeping
from serrate.io.json.lines import START, Block, Mark, index_of, next_block
from serrate.io.json.native import (
    NativeParser,
    arrow_type,
    may_have_changed,
    paths_with_nulls,
    pruned,
)
from serrate.io.json.sampled_type import Sampler
from serrate.io.json.text import Rows, document, has_line_suffix, misfit, parsed
from serrate.io.schema.defaults import made_up_records
from serrate.io.stored import OPEN_END, StoredFile, StoredLeaf, Wanted, inner_types, leaf_paths
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import OptionType, Type, UnionType, required

LOOKED_AT_BYTES = 64 << 20
"""How much JSON is cheap enough to read it all for its type."""

_HEAD_BYTES = 1 << 16
_LONE_ARRAY = "a file that is one array is among JSON Lines of other things"
_READ_IT_APART = (
    "If its items are rows, read it apart and use sr.concatenate. "
    "If it is one row, pass line_delimited=True."
)


@dataclass(frozen=True)
class JsonOpener:
    """Opens files that are all JSON Lines, or all single documents.

    Attributes:
        is_guess: Whether ``line_delimited`` is only what the first file turned out to be.
        is_type_given: Whether the user chose the type, and so asked for any rounding to a float.
        call: Identifies the reader's call. Cached row counts are not shared between calls, since a
            remote file may have changed in between.
    """

    line_delimited: bool
    is_guess: bool
    is_type_given: bool
    call: uuid.UUID = field(default_factory=uuid.uuid4, repr=False)

    def __call__(self, file: File) -> JsonFile:
        return JsonFile(file, self)


class JsonFile(StoredFile):
    """An open JSON file. JSON declares no types, so each value is checked as it is converted."""

    declares_type = False

    def __init__(self, file: File, opener: JsonOpener) -> None:
        self.file, self.refused, self._opener = file, {}, opener
        self._defaults: dict[Path, Any] = {}
        self._copied = NOTHING_COPIED
        # Where the part that `rows_of_part` was asked about lies, until its rows are counted.
        self._first, self._end_byte = START, math.inf
        with reading(file.name):
            self._version = version = version_of(file.system, file.path)
        self._size, self._index = version.size or 0, index_of(file, (version, opener.call))
        self._can_be_cut = opener.line_delimited and not compression_of(file)

    # Its type

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        return self.sampled_type(LOOKED_AT_BYTES)[0]

    def sampled_type(self, most_bytes: float) -> tuple[Type, bool]:
        sampler = Sampler(self.file)
        if not self._opener.line_delimited:
            for count, rows in enumerate(document(self.file)):
                if count and count * lines.BLOCK_BYTES > most_bytes:
                    return sampler.type, False
                sampler.add_rows(rows)
            return sampler.type, True
        is_spread = self._can_be_cut and self._size > max(most_bytes, _HEAD_BYTES)
        is_whole = not is_spread
        for block in self._spread(most_bytes) if is_spread else self._index.blocks_from(START):
            if block.start.row and not is_spread and block.start.byte > most_bytes:
                return sampler.type, False
            try:
                array = sampler.add_block(block)
                if array is not None and not is_spread and self.file.is_local:
                    start_keeping(self._opener, self._opener.call).keep(self._place(block), array)
            except UnreadableFileError:
                # The task that reads these lines will report them, and the others may be read.
                if not block.start.row:
                    raise
                is_whole = False
        return sampler.type, is_whole

    def _place(self, block: Block) -> tuple[Any, ...]:
        return self.file.path, self._version, block.start.byte, block.end.byte

    def _spread(self, most_bytes: float) -> Iterator[Block]:
        """Yield blocks from even places, both ends among them. Only the first knows its lines."""
        size = int(max(most_bytes / 16, _HEAD_BYTES))
        count = max(int(most_bytes // size), 2)
        with open_stream(self.file) as stream:
            for k in range(count):
                stream.seek(at := k * max(self._size - size, 0) // (count - 1))
                if k:
                    stream.readline()
                if (block := next_block(stream, Mark(k, 1, at), size)) is not None:
                    yield block

    def type_for(
        self, expected: Type, defaults: Mapping[Path, Any], copied: Copied = NOTHING_COPIED
    ) -> Type:
        self._defaults.update({path: {} for path in made_up_records(expected, defaults)})
        self._defaults.update(defaults)
        self._copied = copied
        return expected

    def column_names(self) -> Collection[str]:
        return ()

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        return {path: StoredLeaf(BufferKey(path, "data").column, 0) for path in leaf_paths(type)}

    def bytes_to_read(self, type: Type, keys: Collection[BufferKey]) -> int:
        return self._size

    # Its rows

    @functools.cached_property
    def rows(self) -> int:  # type: ignore[override]
        if self._opener.line_delimited:
            return self._index.mark_from(math.inf).row
        return sum(len(rows.values) for rows in document(self.file))

    def likely_rows(self) -> int:
        return self._extrapolated_rows if self._can_be_cut else 1

    @functools.cached_property
    def _extrapolated_rows(self) -> int:
        with open_stream(self.file) as stream:
            head = next_block(stream, START, min(_HEAD_BYTES, lines.BLOCK_BYTES))
        return 0 if head is None else max(head.rows * self._size // head.end.byte, 1)

    def count_parts(self, rows_per_part: int) -> int:
        most = -(-self._size // lines.BLOCK_BYTES)
        return max(1, min(-(-self.likely_rows() // rows_per_part), most))

    def boundaries(self) -> Sequence[int]:
        rows = self.rows
        return sorted({mark.row for mark in self._index.marks}) if self._can_be_cut else [0, rows]

    def rows_of_part(self, k: int, parts: int, is_exact: bool = True) -> tuple[int, int]:
        if not self._can_be_cut:
            return (0, 0) if k else (0, self.rows if is_exact else OPEN_END)
        first = self._index.mark_from(self._size * k // parts)
        self._end_byte = math.inf if k + 1 == parts else self._size * (k + 1) // parts
        if is_exact or first.byte >= self._end_byte:
            return first.row, self._index.mark_from(self._end_byte).row
        self._first = first
        return first.row, OPEN_END

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        type, keys = wanted.type, wanted.keys
        copied = self._copied.places
        ends = [*(key.path for key in keys), *copied]
        paths = {path[:depth] for path in ends for depth in range(len(path) + 1)}
        may_round = self._opener.is_type_given
        is_refused = self._copied.would_lose if copied else None
        convert = Converter(keys, paths, self._defaults, is_refused, may_round, is_from_text=True)

        def in_python(rows: Rows) -> tuple[int, Buffers]:
            try:
                return len(rows.values), convert(rows.values, type)
            except MisfitError as error:
                raise misfit(self.file, rows.lines[error.row], error, self._remedy(error)) from None

        if not self._opener.line_delimited:
            yield from map(in_python, document(self.file))
            return
        needed = type if copied else pruned(type, paths)
        parser, nullable = NativeParser(needed, bool(copied)), set(self._nullable(type))
        kept, arrow = kept_blocks(self._opener.call), arrow_type(type)
        for block in self._blocks(wanted.start, wanted.stop):
            if isinstance(required(type), UnionType):
                self._require_no_document(block)
            if not paths:
                yield block.rows, {}
                continue
            array, own = kept.take(self._place(block), arrow), type
            if array is None:
                array, own = parser.parse(block), needed
            if array is not None and nullable.issuperset(paths_with_nulls(array, own)):
                buffers = dict(buffers_from_arrow(array, own, keys))
                if not may_have_changed(buffers, block, may_round):
                    yield block.rows, buffers
                    continue
            yield in_python(parsed(self.file, block))

    def _require_no_document(self, block: Block) -> None:
        """Refuse a file whose one line is an array, which may be one row or hold them all."""
        is_in_doubt = self._opener.is_guess and not has_line_suffix(self.file)
        is_array = block.rows == 1 and block.data.lstrip().startswith(b"[")
        if is_in_doubt and is_array and self.rows == 1:
            raise misfit(self.file, 1, _LONE_ARRAY, _READ_IT_APART)

    def _nullable(self, type: Type, path: Path = ()) -> Iterator[Path]:
        """Yield where a null is simply None. pyarrow cannot tell it from a key that is absent."""
        if isinstance(type, OptionType) and self._defaults.get(path) is None:
            yield path
        for component, content in inner_types(type).items():
            yield from self._nullable(content, (*path, component))

    def _blocks(self, start: int, stop: int) -> Iterator[Block]:
        marks = self._index.marks
        first = self._first if stop == OPEN_END else marks[bisect_left(marks, (start,))]
        with contextlib.closing(self._index.blocks_from(first)) as remaining:
            for block in remaining:
                yield block
                if block.end.row >= stop or block.end.byte >= self._end_byte:
                    return

    def _remedy(self, error: MisfitError) -> str:
        if str(error).endswith("is absent"):
            return "Give the reader a value for it in defaults=, or make it an option in type=."
        if self._opener.is_type_given:
            return "Correct the data, or give a type= that fits it."
        return 'Give a type= that fits every row. If only a sample was looked at, pass scan="all".'
