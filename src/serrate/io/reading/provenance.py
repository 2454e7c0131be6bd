"""The buffers behind `serrate.provenance`: each row's file name, and its position in that file.

No file stores these, so they are made as each chunk is read.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from serrate.execution.source import Bulk, Chunk, Reader
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import BufferKey, Items

ENTRY = BufferKey(("@entry",), "data")
NAME_LENGTHS = BufferKey(("@file",), "counts")
NAMES = BufferKey(("@file", Items()), "data")
PROVENANCE = frozenset({ENTRY, NAME_LENGTHS, NAMES})


@dataclasses.dataclass(frozen=True)
class WithProvenance:
    """Wraps a reader, and adds the provenance buffers in ``keys`` to each of its chunks."""

    reader: Reader
    keys: Sequence[BufferKey]

    def __call__(self, partition: Any, bulk: Bulk) -> Iterator[Chunk]:
        for chunk in self.reader(partition, bulk):
            if chunk.stand_in is not None:
                yield chunk
                continue
            name = np.frombuffer(str(chunk.file).encode(errors="surrogateescape"), np.uint8)
            buffers = dict(chunk.buffers)
            if ENTRY in self.keys:
                buffers[ENTRY] = chunk.first_row + np.arange(chunk.rows, dtype=INDEX)
            if NAME_LENGTHS in self.keys:
                buffers[NAME_LENGTHS] = np.full(chunk.rows, len(name), INDEX)
            if NAMES in self.keys:
                buffers[NAMES] = np.tile(name, chunk.rows)
            yield dataclasses.replace(chunk, buffers=buffers)
