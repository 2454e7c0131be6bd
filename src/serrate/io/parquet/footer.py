"""What a Parquet file's footer says, worked out once for all the tasks that read the file."""

from __future__ import annotations

import functools
from collections import Counter
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from serrate.interop.arrow.arrays import plain_type, type_from_arrow
from serrate.interop.arrow.tables import TableNotes
from serrate.layouts.types import Type

_FIRST_READ = 1 << 16
_TRAILER = 8
_KEPT_FOOTERS = 4
_SAMPLED_GROUPS = 8


class Footer:
    """A file's row groups and top-level columns. It holds no data and no open file."""

    def __init__(self, content: bytes) -> None:
        parquet = pq.ParquetFile(pa.BufferReader(content))
        self.metadata, schema = parquet.metadata, parquet.schema_arrow
        self.groups = [self.metadata.row_group(k) for k in range(self.metadata.num_row_groups)]
        self.starts = [0, *accumulate(group.num_rows for group in self.groups)]
        self.fields = {field.name: field for field in schema}
        self.is_bare = schema.names == [""]
        self.notes = TableNotes(schema)
        firsts = accumulate((len(leaf_types(field.type)) for field in schema), initial=0)
        self.first_column = dict(zip(schema.names, firsts, strict=False))
        self._repeated = {name for name, times in Counter(schema.names).items() if times > 1}
        self._types: dict[str, Type] = {}
        self._sizes: dict[int, int] = {}

    def column_type(self, name: str) -> Type:
        """Return the type of a top-level column."""
        if name in self._repeated:
            raise TypeError("several columns have that name")
        if name not in self._types:
            self._types[name] = type_from_arrow(self.fields[name], self.notes.columns.get(name))
        return self._types[name]

    def sampled_size(self, column: int) -> int:
        """Return the stored bytes of a numbered leaf column in the first few row groups."""
        if column not in self._sizes:
            sample = self.groups[:_SAMPLED_GROUPS]
            self._sizes[column] = sum(each.column(column).total_compressed_size for each in sample)
        return self._sizes[column]


# The key is the footer itself, which is read every time, so an entry cannot be stale.
_parse = functools.lru_cache(_KEPT_FOOTERS)(Footer)


def read_footer(file: pa.NativeFile) -> Footer:
    """Return a file's footer. pyarrow says what is wrong with a file that has none."""
    size = file.size()
    tail = file.read_at(min(size, _FIRST_READ), max(size - _FIRST_READ, 0))
    length = min(size, _TRAILER + int.from_bytes(tail[-_TRAILER:-4], "little"))
    if length > len(tail) and tail.endswith(b"PAR1"):
        tail = file.read_at(length - len(tail), size - length) + tail
    return _parse(tail[-length:])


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
