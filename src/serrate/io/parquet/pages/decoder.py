"""Reading chunks of rows from the pages of some leaf columns, and deciding when that pays."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence

import dask
import pyarrow as pa
import pyarrow.parquet as pq

from serrate.io.parquet.pages.column import Column
from serrate.io.parquet.pages.framing import CODECS, ColumnChunk, Encoding
from serrate.io.parquet.pages.levels import Lineage, Tallies
from serrate.io.parquet.pages.strings import string_buffers
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path

_WORTH_COMPILING = 100_000
_WORTH_A_CHUNK = 10_000


class Decoder:
    """Reads some buffers from leaf columns, given by their numbers in a file."""

    def __init__(
        self,
        schema: pq.ParquetSchema,
        lineages: Mapping[int, Lineage],
        keys: Collection[BufferKey],
        coded: Collection[Path],
    ) -> None:
        self._lineages, self._coded = lineages, coded
        self._columns = {number: schema.column(number) for number in lineages}
        # Each buffer comes from the first leaf below it. Counts are decoded even if not wanted,
        # since they say how many items belong to a chunk.
        self._keys, taken = keys, set[BufferKey]()
        self._keys_of: dict[int, list[BufferKey]] = {}
        for number, lineage in lineages.items():
            own = [key for key in lineage.places if _is_needed(key, keys)]
            self._keys_of[number] = [key for key in own if key not in taken]
            taken.update(own)

    def suits(self, groups: Sequence[pq.RowGroupMetaData]) -> bool:
        """Return whether some row groups can be decoded here, and faster than by pyarrow."""
        chunks = [(k, group.column(k)) for group in groups for k in self._lineages]
        mode = dask.config.get("serrate.compile", "auto")
        if mode == "never" or sys.byteorder != "little":
            return False
        least = max(_WORTH_COMPILING, _WORTH_A_CHUNK * len(chunks)) if mode == "auto" else 0
        if sum(chunk.num_values for _, chunk in chunks) < least:
            return False
        return all(_is_known(chunk, self._columns[k]) for k, chunk in chunks)

    def read(
        self, file: pa.NativeFile, groups: Sequence[pq.RowGroupMetaData], most: int, window: int
    ) -> Iterator[tuple[int, Buffers]]:
        """Yield chunks of at most so many rows, holding about ``window`` bytes of each column."""

        def chunks(number: int) -> Iterator[ColumnChunk]:
            for group in groups:
                yield ColumnChunk(file, group.column(number), self._columns[number], window)

        tallies: Tallies = {}
        columns = [
            Column(self._lineages[k], keys, chunks(k), tallies) for k, keys in self._keys_of.items()
        ]
        left = sum(group.num_rows for group in groups)
        while left:
            rows = min(most, left)
            buffers = self._take(columns, rows)
            tallies.clear()
            left -= rows
            if not left:
                for column in columns:
                    column.finish()
            yield rows, buffers

    def _take(self, columns: Sequence[Column], rows: int) -> Buffers:
        buffers: Buffers = {}
        lengths: dict[Path, int] = {(): rows}
        for column in columns:
            for stream in column.streams:
                key = stream.key
                buffer = column.take(stream, lengths[_innermost_list(key.path)])
                if key.role == "codes":
                    runs = stream.take_runs(len(buffer))
                    buffers |= string_buffers(key.path, buffer, runs, key.path in self._coded)
                if key.role == "counts":
                    lengths[*key.path, Items()] = int(buffer.sum())
                if key in self._keys and not (key.role == "valid" and buffer.all()):
                    buffers[key] = buffer
        return buffers


def _is_needed(key: BufferKey, keys: Collection[BufferKey]) -> bool:
    if key.role == "codes":
        return key._replace(role="counts") in keys
    return key in keys or key.role == "counts"


def _innermost_list(path: Path) -> Path:
    while path and isinstance(path[-1], str):
        path = path[:-1]
    return path


def _is_known(chunk: pq.ColumnChunkMetaData, column: pq.ColumnSchema) -> bool:
    """Return whether a chunk's codec and encodings are all among those decoded here."""
    encodings = set(chunk.encodings)
    # Some writers name this old encoding for the levels that a column does not have.
    if not column.max_repetition_level and ("RLE" in encodings or not column.max_definition_level):
        encodings.discard("BIT_PACKED")
    return chunk.compression in CODECS and encodings <= Encoding.__members__.keys()
