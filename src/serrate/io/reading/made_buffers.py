"""Adding buffers that no file stores to the chunks that a reader yields."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from serrate.execution.source import Bulk, Chunk, Reader
from serrate.layouts.buffers import BufferKey, Buffers


@dataclasses.dataclass(frozen=True)
class WithMadeBuffers:
    """Wraps a reader, and adds to each chunk the buffers that a function makes for some keys."""

    reader: Reader
    make: Callable[[Chunk, Sequence[BufferKey]], Buffers]
    keys: Sequence[BufferKey]

    def __call__(self, partition: Any, bulk: Bulk) -> Iterator[Chunk]:
        for chunk in self.reader(partition, bulk):
            yield self._extended(chunk) if chunk.stand_in is None else chunk
            del chunk  # So that its memory serves the next.

    def _extended(self, chunk: Chunk) -> Chunk:
        return dataclasses.replace(chunk, buffers={**chunk.buffers, **self.make(chunk, self.keys)})
