"""A file as a buffered stream of its uncompressed bytes."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from fsspec.compression import compr
from fsspec.utils import infer_compression

from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges

_REQUEST_BYTES = 4 << 20


def compression_of(file: File) -> str | None:
    """Return fsspec's name for the compression that a file's suffix stands for."""
    name: str | None = infer_compression(file.path if file.is_local else file.path.split("?")[0])
    return name


@contextmanager
def open_stream(file: File) -> Iterator[IO[bytes]]:
    """Open a file for reading from start to end."""
    with ExitStack() as stack:
        if file.is_local:
            stream: IO[bytes] = stack.enter_context(open(file.path, "rb"))
        else:
            stream = io.BufferedReader(_Raw(ByteRanges(file)), _REQUEST_BYTES)
        if compression := compression_of(file):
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
