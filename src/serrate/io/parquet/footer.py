"""What a Parquet file's footer says, worked out once for all the tasks that read the file."""

from __future__ import annotations

import contextlib
import functools
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from serrate.interop.arrow.arrays import plain_type, type_from_arrow
from serrate.interop.arrow.tables import TableNotes
from serrate.layouts.types import Type

_FIRST_READ = 1 << 16
_TRAILER = 8
_KEPT_FOOTERS = 4
_SAMPLED_GROUPS = 2
_ARROW_SCHEMA = b"\x0cARROW:schema"
"""The key, with its length, under which a writer may have stored Arrow's own types."""


class Footer:
    """A file's row groups and top-level columns. It holds no data and no open file."""

    def __init__(self, content: bytes, file_size: int) -> None:
        try:
            parquet = pq.ParquetFile(pa.BufferReader(content))
        except pa.ArrowException:
            # One type that pyarrow lacks, such as Polars's Int128, makes it refuse all of Arrow's
            # types. Parquet's own are still there.
            renamed = content.replace(_ARROW_SCHEMA, _ARROW_SCHEMA.lower())
            parquet = pq.ParquetFile(pa.BufferReader(renamed))
        self.metadata, schema = parquet.metadata, parquet.schema_arrow
        self.groups = [self.metadata.row_group(k) for k in range(self.metadata.num_row_groups)]
        self.starts = [0, *accumulate(group.num_rows for group in self.groups)]
        # Some writers leave the total at zero.
        if (total := self.metadata.num_rows) not in (0, self.starts[-1]):
            raise ValueError(f"it claims {total} rows, but its row groups have {self.starts[-1]}")
        if self.starts != sorted(self.starts):
            raise ValueError("a row group has a negative number of rows")
        self.content, self._file_size = content, file_size
        self._sound: set[tuple[int, int]] = set()
        self.fields = {field.name: field for field in schema}
        self._schema, self.is_bare = schema, schema.names == [""]
        self.notes = TableNotes(schema)
        self._repeated = {name for name, times in Counter(schema.names).items() if times > 1}
        self._types = _types_of(schema.serialize().to_pybytes())
        self._sizes: dict[int, int] = {}

    @functools.cached_property
    def first_column(self) -> dict[str, int]:
        """The number of each top-level column's first leaf."""
        schema = self._schema
        firsts = accumulate((len(leaf_types(field.type)) for field in schema), initial=0)
        return dict(zip(schema.names, firsts, strict=False))

    @functools.cached_property
    def may_have_int96(self) -> bool:
        """Whether any column is of the Arrow type that INT96 is read as."""
        return "timestamp[ns" in str(self._schema.types)

    def require_sound(self, groups: Iterable[int], columns: Sequence[int]) -> None:
        """Raise if the footer is damaged in what it says of some column chunks.

        Asked directly about such a chunk, pyarrow ends the process. Its reader raises, though, and
        looks at all the chunks before it reads any. So start a read, from a file that allows none.
        """
        reader = None
        for group in groups:
            if unseen := [k for k in columns if (group, k) not in self._sound]:
                reader = reader or self._reader_of_nothing()
                with contextlib.suppress(_NothingToReadError):
                    reader.read_row_groups([group], unseen, use_threads=False)
                self._sound.update((group, k) for k in unseen)

    def _reader_of_nothing(self) -> Any:
        reader, file = pq.ParquetReader(), pa.PythonFile(_Unreadable(self._file_size), mode="r")
        reader.open(file, metadata=self.metadata, buffer_size=64, pre_buffer=False)
        return reader

    def column_type(self, name: str) -> Type:
        """Return the type of a top-level column."""
        if name in self._repeated:
            raise TypeError("several columns have that name")
        if name not in self._types:
            self._types[name] = type_from_arrow(self.fields[name], self.notes.columns.get(name))
        return self._types[name]

    def sampled_sizes(self, columns: Sequence[int]) -> list[int]:
        """Return the stored bytes of some numbered leaf columns in the first few row groups."""
        sample = self.groups[:_SAMPLED_GROUPS]
        self.require_sound(range(len(sample)), columns)
        for k in set(columns) - self._sizes.keys():
            self._sizes[k] = sum(each.column(k).total_compressed_size for each in sample)
        return [self._sizes[k] for k in columns]


class _NothingToReadError(Exception):
    pass


class _Unreadable(io.BytesIO):
    """A file that has a size, and no bytes."""

    def __init__(self, size: int) -> None:
        self._size = size

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return super().seek(offset + self._size * (whence == io.SEEK_END))

    def read(self, size: int | None = -1, /) -> bytes:
        raise _NothingToReadError


@functools.lru_cache(_KEPT_FOOTERS)
def _types_of(schema: bytes) -> dict[str, Type]:
    """Return where to keep the types of columns, for all the files that have one schema."""
    return {}


# The key is the footer itself, which is read every time, so an entry cannot be stale.
_parse = functools.lru_cache(_KEPT_FOOTERS)(Footer)


def read_footer(file: pa.NativeFile) -> Footer:
    """Return a file's footer. pyarrow says what is wrong with a file that has none."""
    size = file.size()
    tail = file.read_at(min(size, _FIRST_READ), max(size - _FIRST_READ, 0))
    length = min(size, _TRAILER + int.from_bytes(tail[-_TRAILER:-4], "little"))
    if length > len(tail) and tail.endswith(b"PAR1"):
        tail = file.read_at(length - len(tail), size - length) + tail
    return _parse(tail[-length:], size)


def leaf_types(arrow: pa.DataType) -> list[pa.DataType]:
    """Return the type of each Parquet column that a field is stored in."""
    found, pending = [], [arrow]
    while pending:
        arrow = pending.pop()
        plain = plain_type(arrow)
        if plain.num_fields:
            pending.extend(plain.field(k).type for k in range(plain.num_fields))
        else:
            found.append(getattr(arrow, "storage_type", arrow))
    return found
