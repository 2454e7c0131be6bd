"""ROOT's compressed blocks: nine bytes that give a codec and two sizes, then the codec's stream."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cramjam
import numpy as np
import pyarrow as pa
import uproot
import xxhash

_HEADER, _LZ4_CHECKSUM = 9, 8
_ZSTD_DESCRIPTOR, _ZSTD_HAS_CHECKSUM = 4, 0x04
# zstd decodes up to 128 KiB at a time, so stopping short of the end by less seldom saves anything.
_WORTH_SKIPPING = 1 << 16

_ZSTD, _LZ4, _ZLIB = pa.Codec("zstd"), uproot.LZ4(1), uproot.ZLIB(1)


def _lz4(stream: memoryview, size: int) -> Any:
    checksum, stream = stream[:_LZ4_CHECKSUM], stream[_LZ4_CHECKSUM:]
    if xxhash.xxh64_digest(stream) != checksum:
        raise ValueError("a block does not match its checksum")
    return _LZ4.decompress(stream, size)


def _zlib(stream: memoryview, size: int) -> Any:
    # uproot can be told to use a faster library. Its default is slower than cramjam.
    if _ZLIB.library != "zlib":
        return _ZLIB.decompress(stream, size)
    content = np.empty(size, np.uint8)
    return content[: cramjam.zlib.decompress_into(stream, content.data)]


_CODECS: dict[bytes, Callable[[memoryview, int], Any]] = {
    b"ZL": _zlib,
    b"XZ": uproot.LZMA(1).decompress,
    b"L4": _lz4,
    b"ZS": _ZSTD.decompress,
}


def decompress(stored: memoryview, size: int) -> memoryview:
    """Return the ``size`` bytes that some blocks hold. ROOT stores incompressible bytes as is."""
    if len(stored) == size:
        return stored
    parts = []
    while stored:
        codec, stream, own_size = _first_block(stored)
        parts.append(memoryview(_CODECS[codec](stream, own_size)))
        if len(parts[-1]) != own_size:
            raise ValueError(f"a block holds {len(parts[-1])} bytes, not {own_size}")
        stored = stored[_HEADER + len(stream) :]
    if (found := sum(map(len, parts))) != size:
        raise ValueError(f"its blocks hold {found} bytes, not {size}")
    return parts[0] if len(parts) == 1 else memoryview(b"".join(parts))


def decompress_start(stored: memoryview, size: int, wanted: int) -> memoryview:
    """Return at least the first ``wanted`` bytes, skipping the rest if that skips no checksum."""
    if len(stored) != size and size - wanted >= _WORTH_SKIPPING:
        codec, stream, own_size = _first_block(stored)
        if (codec, own_size) == (b"ZS", size) and not stream[_ZSTD_DESCRIPTOR] & _ZSTD_HAS_CHECKSUM:
            start = pa.CompressedInputStream(pa.BufferReader(stream), "zstd").read_buffer(wanted)
            if len(start) == wanted:
                return memoryview(start)
    return decompress(stored, size)


def _first_block(stored: memoryview) -> tuple[bytes, memoryview, int]:
    """Return a block's codec, its stream, and the size of what that holds."""
    codec, end = bytes(stored[:2]), _HEADER + int.from_bytes(stored[3:6], "little")
    if codec not in _CODECS:
        raise ValueError(f"a block has the unknown compression {codec!r}")
    if end > len(stored):
        raise ValueError("a block is cut short")
    return codec, stored[_HEADER:end], int.from_bytes(stored[6:_HEADER], "little")
