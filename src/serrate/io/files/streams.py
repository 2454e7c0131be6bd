"""A file as a buffered stream of its uncompressed bytes."""

from __future__ import annotations

import io
import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import pyarrow as pa
from fsspec.compression import compr
from fsspec.utils import infer_compression

from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges

_COMPRESSIONS = {".zst": "zstd", ".lz4": "lz4"}
"""Those that pyarrow reads. fsspec knows them only if further packages are installed."""
_REQUEST_BYTES = 4 << 20


def compression_of(file: File) -> str | None:
    """Return the name of the compression that a file's suffix stands for."""
    path = file.path if file.is_local else file.path.split("?")[0]
    return _COMPRESSIONS.get(posixpath.splitext(path)[1].lower()) or infer_compression(path)


@contextmanager
def open_stream(file: File) -> Iterator[IO[bytes]]:
    """Open a file for reading from start to end."""
    with ExitStack() as stack:
        if file.is_local:
            stream: IO[bytes] = stack.enter_context(open(file.path, "rb"))
        else:
            stream = io.BufferedReader(_Raw(ByteRanges(file)), _REQUEST_BYTES)
        if (compression := compression_of(file)) in _COMPRESSIONS.values():
            raw = pa.CompressedInputStream(pa.PythonFile(stream, mode="r"), compression)
            stream = stack.enter_context(io.BufferedReader(raw))
        elif compression:
            stream = stack.enter_context(compr[compression](stream, mode="r"))
        yield stream


class _Raw(io.RawIOBase):
    def __init__(self, ranges: ByteRanges) -> None:
        self._ranges = ranges

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._ranges.seek(offset, whence)

    def readall(self) -> bytes:
        return self._ranges.read()

    def readinto(self, buffer: Any) -> int:
        data = self._ranges.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
