"""Reading one chunk ahead, for backends whose computing leaves the CPU free."""

from __future__ import annotations

import contextvars
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from serrate.execution.source import Chunk


def read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Yield the same chunks, and the same errors, with the next one always being read."""
    context = contextvars.copy_context()

    def read() -> Chunk | None:
        return context.run(lambda: next(chunks, None))

    with ThreadPoolExecutor(1, "serrate-read-ahead") as reader:
        coming = reader.submit(read)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(read)
            yield chunk
