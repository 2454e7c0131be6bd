"""What a column chunk's statistics are sure to say of the values that are read from it.

They are written in Parquet's own types, may be cut short, and leave NaN out. Some writers have
also got them wrong. Whatever is in doubt is left unknown, which only means that rows are read.
"""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow.parquet as pq

from serrate.execution.skipping.bounds import ONE, ZERO, Bounds
from serrate.io.parquet.pages.thrift import read_varint
from serrate.io.reading.exact_cast import cast_bounds
from serrate.ir.functions import INDEX, DType

Fields: TypeAlias = dict[int, int | bytes]
"""The fields of a Thrift struct, by their numbers."""

_TRUE, _FALSE, _I64, _BINARY, _STRUCT = 1, 2, 6, 8, 12
_DATA_PAGE_OFFSET, _STATISTICS = 9, 12
_SIGNED_MAX, _SIGNED_MIN, _NULLS, _MAX, _MIN, _ARE_EXACT = 1, 2, 3, 5, 6, (7, 8)
_CODES = {"BOOLEAN": "?", "INT32": "i", "INT64": "q", "FLOAT": "f", "DOUBLE": "d"}
_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
_SOUND_ARROW = 12
"""Earlier versions of Arrow's writer could get the statistics of dictionary arrays wrong."""
_SHORTEST_CUT = 16
"""A string this long may be the start of a longer one, unless its writer says that it is not."""


class LeafStatistics:
    """Reads the statistics of one leaf column, in any row group.

    Attributes:
        are_sound: Whether its writer is believed.
    """

    def __init__(self, column: pq.ColumnSchema, writer: str, is_dictionary: bool) -> None:
        self._column, self._logical = column, column.logical_type.type
        arrow = re.match(r"parquet-cpp\S* version (\d+)", writer)
        is_recent = arrow is not None and int(arrow[1]) >= _SOUND_ARROW
        may_be_coded = is_dictionary or (arrow is not None and column.physical_type == "BYTE_ARRAY")
        self.are_sound = is_recent or not may_be_coded
        # Writers disagree on whether a null above a leaf counts, and most of all on empty lists.
        self._counts_nulls = not column.max_repetition_level and (
            column.max_definition_level <= 1 or is_recent or writer.startswith("parquet-mr")
        )
        self._stored, self._code = self._stored_dtype(), _CODES.get(column.physical_type, "")

    def _stored_dtype(self) -> DType | None:
        """Return the dtype that the numbers in the statistics have."""
        physical, logical = self._column.physical_type, self._logical
        if physical not in ("INT32", "INT64"):
            return np.dtype(_CODES[physical]) if physical in _CODES else None
        size = int(physical[3:]) // 8
        details = {} if logical == "NONE" else json.loads(self._column.logical_type.to_json())
        if logical in ("NONE", "INT"):
            return np.dtype(f"{'i' if details.get('isSigned', True) else 'u'}{size}")
        if logical in ("TIMESTAMP", "TIME") and details.get("timeUnit") in _UNITS:
            return np.dtype(f"M8[{_UNITS[details['timeUnit']]}]")
        return np.dtype("M8[D]") if logical == "DATE" else None

    def values(self, fields: Fields, dtype: DType) -> Bounds | None:
        """Return the bounds of the values that are present, which are read as a dtype."""
        if (stored := self._stored) is None:
            return None
        low, high = fields.get(_MIN), fields.get(_MAX)
        if low is None and high is None and stored.kind != "u":
            low, high = fields.get(_SIGNED_MIN), fields.get(_SIGNED_MAX)
        code = self._code.upper() if stored.kind == "u" else self._code
        if not (isinstance(low, bytes) and isinstance(high, bytes)):
            return None
        if not len(low) == len(high) == struct.calcsize(f"<{code}"):
            return None
        ends = struct.unpack(f"<2{code}", low + high)
        bounds = Bounds(ends[0], ends[1], stored.kind == "f")
        # This also refuses NaN, and unsigned numbers that were ordered as if they had signs.
        if not bounds.low <= bounds.high:
            return None
        # A duration is a plain integer to Parquet.
        is_duration = stored == INDEX and dtype.kind == "m"
        return bounds if is_duration else cast_bounds(bounds, stored, dtype)

    def string(self, fields: Fields) -> bytes | None:
        """Return the one string that all those present are, if that is so."""
        is_text = self._column.physical_type == "BYTE_ARRAY" and self._logical in ("STRING", "NONE")
        low = fields.get(_MIN)
        if not (is_text and isinstance(low, bytes) and low and low == fields.get(_MAX)):
            return None
        is_short = len(low) < _SHORTEST_CUT
        return low if all(fields.get(flag, is_short) for flag in _ARE_EXACT) else None

    def mask(self, fields: Fields, rows: int, is_own: bool) -> Bounds | None:
        """Return the bounds of the leaf's own mask, or else of one above it."""
        nulls = fields.get(_NULLS) if self._counts_nulls else None
        if nulls == 0:
            return ONE
        return ZERO if is_own and self._column.max_definition_level == 1 and nulls == rows else None


def fields_of(chunks: Iterable[pq.ColumnChunkMetaData], footer: bytes) -> Iterator[Fields]:
    """Yield the statistics of some column chunks, in a footer's order. Those not found are empty.

    pyarrow ends the process if it is asked for statistics that are damaged, and does not say
    whether they are exact. Parsing a wide footer here would be slow. But a chunk's two sizes and
    its offset, which no other has, lie just before its statistics.
    """
    view, at = memoryview(footer), 0
    for chunk in chunks:
        mark = b"".join(
            [
                _integer_field(1, chunk.total_uncompressed_size),
                _integer_field(1, chunk.total_compressed_size),
                _integer_field(2, chunk.data_page_offset),
            ]
        )
        if (found := footer.find(mark, at)) < 0:
            yield {}
            continue
        _, number, at = _flat_fields(view, found + len(mark), _DATA_PAGE_OFFSET)
        is_there = number == _STATISTICS and view[at - 1] & 0xF == _STRUCT
        yield _flat_fields(view, at, 0)[0] if is_there else {}


def _integer_field(step: int, value: int) -> bytes:
    """Return an i64 in Thrift's compact protocol, whose number is so far after the last field's."""
    encoded, rest = [step << 4 | _I64], abs(value) << 1
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def _flat_fields(data: memoryview, at: int, number: int) -> tuple[Fields, int, int]:
    """Read a struct's fields up to one of another kind. Return also its number and its place."""
    fields: Fields = {}
    while (head := data[at]) > 0xF:
        number, kind, at = number + (head >> 4), head & 0xF, at + 1
        if kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        elif kind == _I64:
            zigzag, at = read_varint(data, at)
            fields[number] = (zigzag >> 1) ^ -(zigzag & 1)
        elif kind == _BINARY:
            size, at = read_varint(data, at)
            fields[number], at = bytes(data[at : at + size]), at + size
        else:
            return fields, number, at
    # A field that has its number in full may be any, such as one that says that a bound is inexact.
    return {} if head else fields, 0, at
