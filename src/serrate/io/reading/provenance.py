"""The buffers behind `serrate.provenance`: each row's file name, and its position in that file.

No file stores these, so they are made as each chunk is read.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from serrate.execution.source import Chunk
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import BufferKey, Buffers, Items

ENTRY = BufferKey(("@entry",), "data")
NAME_LENGTHS = BufferKey(("@file",), "counts")
NAMES = BufferKey(("@file", Items()), "data")
PROVENANCE = frozenset({ENTRY, NAME_LENGTHS, NAMES})


def provenance_buffers(chunk: Chunk, keys: Sequence[BufferKey]) -> Buffers:
    """Return some of those buffers for a chunk's rows."""
    name = np.frombuffer(str(chunk.file).encode(errors="surrogateescape"), np.uint8)
    buffers: Buffers = {}
    if ENTRY in keys:
        buffers[ENTRY] = chunk.first_row + np.arange(chunk.rows, dtype=INDEX)
    if NAME_LENGTHS in keys:
        buffers[NAME_LENGTHS] = np.full(chunk.rows, len(name), INDEX)
    if NAMES in keys:
        buffers[NAMES] = np.tile(name, chunk.rows)
    return buffers
