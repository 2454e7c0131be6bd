"""One Parquet file, read through pyarrow, or else from its pages where that is faster."""

from __future__ import annotations

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from serrate.execution.skipping.bounds import Bounds
from serrate.execution.skipping.screen import Statistics
from serrate.interop.arrow.arrays import DecimalTooLargeError, buffers_from_arrow
from serrate.io.copied import NOTHING_COPIED, Copied
from serrate.io.errors import WrongTypeError, reading
from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges, Span
from serrate.io.parquet.footer import leaf_types, read_footer
from serrate.io.parquet.int96 import MICROSECONDS, exact_times
from serrate.io.parquet.pages.decoder import Decoder
from serrate.io.parquet.pages.framing import span_of
from serrate.io.parquet.pages.levels import Lineage
from serrate.io.parquet.statistics import LeafStatistics, fields_of
from serrate.io.stored import (
    StoredFile,
    StoredLeaf,
    Wanted,
    chunk_rows,
    inner_types,
    leaf_paths,
    leaves_to_read,
    type_at,
    with_dtypes,
)
from serrate.ir.functions import FLOAT
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import LeafType, OptionType, RecordType, Type, is_string, required

_MOST_HELD = 64 << 20
_LEAST_BUFFER = 1 << 16


class ParquetFile(StoredFile):
    """An open Parquet file. A row is a record, unless the only column has no name (is *bare*)."""

    def __init__(self, file: File, is_type_given: bool = False) -> None:
        self.file, self.refused, self._is_type_given = file, {}, is_type_given
        with reading(file.name):
            self._remote = remote = None if file.is_local else ByteRanges(file)
            self._bytes = pa.PythonFile(remote, mode="r") if remote else pa.OSFile(file.path)
            self._footer = footer = read_footer(self._bytes)
        self._groups, self._starts, self._fields = footer.groups, footer.starts, footer.fields
        self._notes, self._is_bare, self.rows = footer.notes, footer.is_bare, footer.starts[-1]
        self._rows_may_be_missing = self._notes.optional_columns is not None

    def close(self) -> None:
        self._bytes.close()

    def descriptions(self) -> dict[str, str]:
        return self._notes.titles

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        if self._is_bare:
            return self._column_type("")
        names = self._fields if columns is None else [*columns, *self._witnesses()]
        contents = {}
        for name in filter(self._fields.__contains__, names):
            try:
                contents[name] = self._column_type(name)
            except (TypeError, ValueError) as error:
                self.refused[name] = str(error).partition("\n")[0]
        record = RecordType(contents, parameters=self._notes.parameters)
        return OptionType(record) if self._rows_may_be_missing else record

    def _column_type(self, name: str) -> Type:
        type = self._footer.column_type(name)
        return required(type) if self._has_only_row_nulls(name) else type

    def _has_only_row_nulls(self, name: str) -> bool:
        return self._rows_may_be_missing and name not in (self._notes.optional_columns or ())

    def _witnesses(self) -> list[str]:
        """Return the columns that tell which rows are missing: those in which all of them are null.

        Parquet has no missing rows, so Awkward writes one as a null in every column.
        """
        if not self._rows_may_be_missing:
            return []
        return [name for name in self._fields if self._has_only_row_nulls(name)][:1] or [
            *self._fields
        ]

    def _column_numbers(self, type: Type, near: Iterable[Path] | None = None) -> dict[Path, int]:
        """Return each leaf's number among the file's columns, which are in the same order.

        With ``near``, only the top-level columns that those paths lead into are looked at.
        """
        if self._is_bare:
            return {path: k for k, path in enumerate(leaf_paths(type))}
        contents = inner_types(type)
        return {
            path: k
            for name in (contents if near is None else dict.fromkeys(x[0] for x in near))
            for k, path in enumerate(
                leaf_paths(contents[name], (name,)), self._footer.first_column[str(name)]
            )
        }

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        numbers = self._column_numbers(type)
        sizes = zip(numbers, self._footer.sampled_sizes([*numbers.values()]), strict=True)
        return {path: StoredLeaf(BufferKey(path, "data").column, size) for path, size in sizes}

    def sizes(self, type: Type) -> Mapping[Path, int]:
        numbers = self._column_numbers(type)
        self._footer.require_sound(range(len(self._groups)), [*numbers.values()])
        return {
            path: sum(group.column(k).total_compressed_size for group in self._groups)
            for path, k in numbers.items()
        }

    def boundaries(self) -> Sequence[int]:
        return sorted(set(self._starts))

    def statistics(
        self, type: Type, keys: Collection[BufferKey], starts: Sequence[int]
    ) -> Sequence[Statistics]:
        near = [key.path for key in keys] if all(key.path for key in keys) else None
        numbers, metadata = self._column_numbers(type, near), self._footer.metadata
        paths = leaves_to_read(keys, dict.fromkeys(numbers, StoredLeaf("", 0)))
        groups = [bisect_right(self._starts, start) - 1 for start in starts]
        self._footer.require_sound(groups, sorted(numbers[path] for path in paths))
        found: list[dict[BufferKey, Bounds | bytes]] = [{} for _ in groups]
        for path in paths:
            field = self._fields["" if self._is_bare else path[0]]
            is_dictionary = any(map(pa.types.is_dictionary, leaf_types(field.type)))
            column = metadata.schema.column(numbers[path])
            leaf = LeafStatistics(column, metadata.created_by or "", is_dictionary)
            content = required(type_at(type, path))
            above = [key for key in keys if key.path == path[: len(key.path)]]
            chunks = (self._groups[k].column(numbers[path]) for k in groups if leaf.are_sound)
            each = zip(groups, found, fields_of(chunks, self._footer.content), strict=False)
            for group, known, stored in each:
                for key in above:
                    value: Bounds | bytes | None = None
                    if key.role == "valid":
                        is_own = key.path == path and not self._rows_may_be_missing
                        value = leaf.mask(stored, self._groups[group].num_rows, is_own)
                    elif key.role == "data" and isinstance(content, LeafType):
                        value = leaf.values(stored, content.dtype)
                    elif key.role == "counts" and key.path == path[:-1]:
                        is_text = is_string(required(type_at(type, key.path)).parameters)
                        value = leaf.string(stored) if is_text else None
                    if value is not None:
                        known[key] = value
        return found

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        type, keys, leaves, start, stop, bulk_bytes, coded = wanted
        witnesses = self._witnesses()
        if witnesses:
            masks = [BufferKey((name,), "valid") for name in witnesses]
            leaves = leaves_to_read([*keys, *masks], self.leaves(type), leaves)
        numbers = self._column_numbers(type, leaves)
        columns = sorted(numbers[path] for path in leaves)
        groups = self._groups_between(start, stop)
        self._footer.require_sound(groups, columns)
        runs = self._runs(leaves, columns, groups, bulk_bytes)
        # Decoding pages here is faster, but takes the GIL for each page. pyarrow does not.
        decoder = (
            None
            if witnesses or bulk_bytes
            else self._decoder({numbers[p]: p for p in leaves}, keys, coded)
        )
        if decoder and decoder.suits([self._groups[k] for k in groups]):
            for run, rows, is_near in self._near(columns, runs):
                # A read from a server is a round trip. Otherwise, single pages stay in cache.
                window = 0 if is_near else _MOST_HELD // len(columns)
                yield from decoder.read(self._bytes, [self._groups[k] for k in run], rows, window)
            return
        names = [self._footer.metadata.schema.column(k).path for k in columns]
        int96 = [BufferKey(path, "data") for path in leaves if self._is_int96(numbers[path])]
        readers = [self._arrow_reader(columns, groups, x) for x in ("ns", "us")[: 1 + bool(int96)]]
        for run, rows, _ in self._near(columns, runs):
            batches = [x.iter_batches(rows, run, names, use_threads=False) for x in readers]
            for same_rows in zip(*batches, strict=True):
                arrays = [self._as_rows(batch, witnesses) for batch in same_rows]
                first, *others = [self._buffers(x, type, keys) for x in arrays]
                for key in filter(first.__contains__, int96):
                    first[key] = exact_times(first[key], others[0][key], self.file, key.column)
                if len(arrays[0]):
                    yield len(arrays[0]), first

    def _buffers(self, rows: pa.Array, type: Type, keys: Collection[BufferKey]) -> Buffers:
        try:
            return dict(buffers_from_arrow(rows, type, keys))
        except DecimalTooLargeError:
            wide = [k for k in type.fields if "decimal" in str(self._fields[k].type)]
            raise WrongTypeError(
                f"a whole decimal in {wide} of {self.file.name} is beyond the range of int64\n"
                "For the nearest floats, give that column as float64 in type=."
            ) from None

    def _is_int96(self, column: int) -> bool:
        return bool(self._footer.metadata.schema.column(column).physical_type == "INT96")

    def sampled_type(self, most_bytes: float) -> tuple[Type, bool]:
        """INT96 times get microseconds, which reach every year, unless the first are finer."""
        type = self.row_type()
        if not self._footer.may_have_int96:
            return type, True
        times = [path for path, k in self._column_numbers(type).items() if self._is_int96(k)]
        keys, dtypes = (
            [BufferKey(path, "data") for path in times],
            dict.fromkeys(times, MICROSECONDS),
        )
        if times and self.rows:
            _, buffers = next(self.read(Wanted(type, keys, times, 0, self.boundaries()[1], 0)))
            dtypes = {key.path: buffers[key].dtype for key in keys}
        return with_dtypes(type, dtypes), True

    def type_for(
        self, expected: Type, defaults: Mapping[Path, Any], copied: Copied = NOTHING_COPIED
    ) -> Type:
        """Whole decimals are the nearest floats only where the user's own type asks for floats."""
        found = super().type_for(expected, defaults)
        if not self._is_type_given:
            return found
        floats, schema = set(_float_paths(expected)), self._footer.metadata.schema
        decimals = {
            path: FLOAT
            for path, k in self._column_numbers(found).items()
            if path in floats and schema.column(k).logical_type.type == "DECIMAL"
        }
        return with_dtypes(found, decimals) if decimals else found

    def _near(
        self, columns: Sequence[int], runs: Iterable[tuple[list[int], int]]
    ) -> Iterator[tuple[list[int], int, bool]]:
        """Yield each run, and whether reads are cheap. Remote bytes are held if they fit."""
        if self._remote is None:
            return ((run, rows, True) for run, rows in runs)

        def step(run: list[int], rows: int) -> tuple[tuple[list[int], int, bool], list[Span]]:
            spans = [span_of(self._groups[k].column(column)) for k in run for column in columns]
            fits = sum(stop - start for start, stop in spans) <= _MOST_HELD
            return (run, rows, fits), spans if fits else []

        return self._remote.holding(step(run, rows) for run, rows in runs)

    def _arrow_reader(
        self, columns: Sequence[int], groups: Sequence[int], int96_unit: str
    ) -> pq.ParquetFile:
        sizes = (
            sum(self._groups[k].column(column).total_compressed_size for column in columns)
            for k in groups
        )
        # Arrow holds a row group's columns whole unless it is given a buffer, which is slower.
        is_large = max(sizes, default=0) > _MOST_HELD
        return pq.ParquetFile(
            self._bytes,
            metadata=self._footer.metadata,
            buffer_size=max(_MOST_HELD // (4 * len(columns)), _LEAST_BUFFER) if is_large else 0,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def _decoder(
        self, leaves: Mapping[int, Path], keys: Collection[BufferKey], coded: Collection[Path]
    ) -> Decoder | None:
        """Return a decoder for some numbered leaves, if it knows all their types."""
        schema, lineages = self._footer.metadata.schema, {}
        for number, path in leaves.items():
            top, at = ("", 0) if self._is_bare else (path[0], 1)
            lineage = Lineage.of(self._fields[top], path, at, schema.column(number))
            if lineage is None:
                return None
            lineages[number] = lineage
        return Decoder(schema, lineages, keys, coded)

    def _groups_between(self, start: int, stop: int) -> list[int]:
        groups = range(bisect_left(self._starts, start), bisect_left(self._starts, stop))
        return [k for k in groups if self._groups[k].num_rows]

    def _runs(
        self, leaves: Sequence[Path], columns: Sequence[int], groups: Sequence[int], bulk_bytes: int
    ) -> Iterator[tuple[list[int], int]]:
        """Yield row groups to read together, and how many of their rows to read at a time."""
        tops = {""} if self._is_bare else {path[0] for path in leaves}
        # pyarrow cannot make one nested batch from the dictionaries of two row groups.
        can_join = not any(
            pa.types.is_dictionary(leaf)
            for top in tops
            for leaf in leaf_types(self._fields[top].type)
        )
        most = functools.partial(chunk_rows, columns=len(columns), bulk_bytes=bulk_bytes)
        run: list[int] = []
        rows = size = 0
        for k in groups:
            group = self._groups[k]
            chunks = [group.column(column) for column in columns]
            own = sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks)
            joined = rows + group.num_rows
            if run and not (can_join and joined <= most(joined, size + own)):
                yield run, _even(rows, most(rows, size))
                run, rows, size = [], 0, 0
            run.append(k)
            rows, size = rows + group.num_rows, size + own
        if run:
            yield run, _even(rows, most(rows, size))

    def _as_rows(self, batch: pa.RecordBatch, witnesses: Sequence[str]) -> pa.Array:
        if self._is_bare:
            return batch.column(0)
        mask = None
        if witnesses:
            nulls = [batch[name].is_null().to_numpy(zero_copy_only=False) for name in witnesses]
            mask = pa.array(np.all(nulls, axis=0))
        return pa.StructArray.from_arrays(batch.columns, batch.schema.names, mask=mask)


def _float_paths(type: Type, path: Path = ()) -> Iterator[Path]:
    if isinstance(leaf := required(type), LeafType) and leaf.dtype == FLOAT:
        yield path
    for component, content in inner_types(type).items():
        yield from _float_paths(content, (*path, component))


def _even(rows: int, most: int) -> int:
    """Return the size of the fewest equal chunks that are no larger than ``most``."""
    return -(-rows // -(-rows // most))
