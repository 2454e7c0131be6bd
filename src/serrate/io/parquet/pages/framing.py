"""The pages of one column chunk: found, checked against their CRCs, and decompressed."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple, NoReturn

import pyarrow as pa
import pyarrow.parquet as pq

from serrate.io.files.ranges import Span
from serrate.io.parquet.pages.thrift import DAMAGED_HEADER, Struct, read_struct, read_varint

CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "ZSTD": "zstd"}
"""The codecs for which we can detect a page that is shorter than its header says."""

_DATA_V1, _DICTIONARY, _DATA_V2 = 0, 2, 3
_USUAL_HEADER, _LONGEST_HEADER = 1024, 16 << 20
"""A header may hold its page's least and greatest strings in full. The limit is Arrow's too."""
_NOTHING = memoryview(b"")


class Encoding(IntEnum):
    """The encodings that are decoded here, by their names and numbers in the format."""

    PLAIN = 0
    PLAIN_DICTIONARY = 2
    RLE = 3
    RLE_DICTIONARY = 8
    BYTE_STREAM_SPLIT = 9

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError("a page has an encoding that its column does not")


class Page(NamedTuple):
    """The sections of a page, still encoded. An entry is a value, a null or an empty list."""

    entries: int
    encoding: Encoding
    values: memoryview
    repetitions: memoryview = _NOTHING
    definitions: memoryview = _NOTHING
    is_dictionary: bool = False


def split(data: memoryview, size: int) -> tuple[memoryview, memoryview]:
    """Return so many bytes, and the rest."""
    if not 0 <= size <= len(data):
        raise ValueError("a page is cut short")
    return data[:size], data[size:]


def split_prefixed(data: memoryview) -> tuple[memoryview, memoryview]:
    """Return a section that starts with its size, and the rest."""
    size, rest = split(data, 4)
    return split(rest, int.from_bytes(size, "little"))


def span_of(chunk: pq.ColumnChunkMetaData) -> Span:
    """Return where a column chunk lies in its file."""
    start = min(chunk.data_page_offset, chunk.dictionary_page_offset or 2**63)
    return start, start + chunk.total_compressed_size


class ColumnChunk:
    """One column of one row group, read a page or else ``window`` bytes at a time."""

    def __init__(
        self,
        file: pa.NativeFile,
        chunk: pq.ColumnChunkMetaData,
        column: pq.ColumnSchema,
        window: int,
    ) -> None:
        self._file, self._chunk, self._window = file, chunk, window
        self._has_levels = column.max_repetition_level > 0, column.max_definition_level > 0
        codec = CODECS[chunk.compression]
        self._codec, self._is_snappy = codec and pa.Codec(codec), codec == "snappy"
        self._at, self._end = span_of(chunk)
        self._held = _NOTHING
        if not 0 <= self._at <= self._end <= file.size():
            raise ValueError("a column lies outside the file")

    def __iter__(self) -> Iterator[Page]:
        left = self._chunk.num_values
        while left:
            page = self._next_page()
            if page is None:
                continue
            if not page.is_dictionary:
                left -= page.entries
            if page.entries < 0 or left < 0:
                raise ValueError("a page has more values than its column")
            yield page

    def _peek(self, size: int) -> memoryview:
        """Return at least so many of the next bytes, unless the chunk ends first."""
        left = self._end - self._at
        if len(self._held) < min(size, left):
            wanted = min(max(size + _USUAL_HEADER, self._window), left)
            self._held = memoryview(self._file.read_at(wanted, self._at))
        return self._held

    def _take(self, size: int) -> memoryview:
        taken, self._held = split(self._peek(size), size)
        self._at += size
        return taken

    def _next_header(self) -> tuple[Struct, int]:
        """Return the next header and its length, which is found only by reading it."""
        size = _USUAL_HEADER
        while True:
            try:
                return read_struct(self._peek(size)[:size])
            except IndexError:
                if size >= min(self._end - self._at, _LONGEST_HEADER):
                    raise ValueError(DAMAGED_HEADER) from None
                size *= 4

    def _next_page(self) -> Page | None:
        """Return the next page, or None if it is of a kind that readers may skip."""
        header, length = self._next_header()
        kind, size, stored_size, crc = header[1], header[2], header[3], header.get(4)
        body = self._take(length + max(stored_size, 0))[length:]
        if crc is not None and zlib.crc32(body) != crc & 0xFFFFFFFF:
            raise ValueError("a page does not match its CRC checksum")
        if kind == _DATA_V1:
            return self._first_version(header.inner(5), self._decompress(body, size))
        if kind == _DATA_V2:
            return self._second_version(header.inner(8), body, size)
        if kind == _DICTIONARY:
            entries, encoding = header.inner(7)[1], Encoding(header.inner(7)[2])
            return Page(entries, encoding, self._decompress(body, size), is_dictionary=True)
        return None

    def _first_version(self, header: Struct, body: memoryview) -> Page:
        levels = [_NOTHING, _NOTHING]
        for k, encoding in enumerate((header[4], header[3])):
            if self._has_levels[k]:
                if encoding != Encoding.RLE:
                    raise ValueError("a page's levels have an encoding that its column does not")
                levels[k], body = split_prefixed(body)
        return Page(header[1], Encoding(header[2]), body, levels[0], levels[1])

    def _second_version(self, header: Struct, body: memoryview, size: int) -> Page:
        repetitions, body = split(body, header[6])
        definitions, body = split(body, header[5])
        if header.get(7, True):
            body = self._decompress(body, size - len(repetitions) - len(definitions))
        return Page(header[1], Encoding(header[4]), body, repetitions, definitions)

    def _decompress(self, body: memoryview, size: int) -> memoryview:
        if not (self._codec and size):
            return split(body, size)[0]
        # Arrow checks the size for zstd, but leaves the rest of a Snappy buffer unwritten.
        is_wrong = self._is_snappy and read_varint(body[:5], 0)[0] != size
        if is_wrong or not 0 < size <= self._chunk.total_uncompressed_size:
            raise ValueError("a page's header gives the wrong size")
        return memoryview(self._codec.decompress(body, size)).cast("B")
