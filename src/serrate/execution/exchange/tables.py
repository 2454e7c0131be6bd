"""Chunks that hold several layouts of the same rows, each under a name that starts its paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.host_memory import pooled
from serrate.execution.source import Chunk
from serrate.execution.worker.memory import PARTITION, require_room
from serrate.execution.worker.tiles import Nesting
from serrate.layouts.buffers import BufferKey, Buffers, Path, from_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

KEYS, ROWS, REQUESTS, SIZES = "keys", "rows", "requests", "sizes"

_BYTES_TO_ORDER = 40
"""A key's code, its position, and the copies of those that sorting makes."""


def under(path: Path, buffers: Any) -> dict[BufferKey, Any]:
    """Return buffers with a path put before each of their own."""
    return {BufferKey((*path, *key.path), key.role): x for key, x in buffers.items()}


def within(path: Path, buffers: Any) -> dict[BufferKey, Any]:
    """Undo `under`, leaving out the buffers that lie elsewhere."""
    depth = len(path)
    return {
        BufferKey(k.path[depth:], k.role): x for k, x in buffers.items() if k.path[:depth] == path
    }


def layout_in(chunk: Chunk, name: str, type: Type) -> Layout:
    """Return a layout of which a chunk has all the buffers."""
    return from_buffers(NUMPY, type, chunk.rows, lambda key, *_: chunk.buffers[key], (name,))


def require_room_to_order(rows: int) -> None:
    """Raise `MemoryError` unless there is room to put so many keys in order."""
    require_room(rows * _BYTES_TO_ORDER, PARTITION)


def taken(chunk: Chunk, names: Sequence[str] | None, index: NDArray[np.int64]) -> Buffers:
    """Return some rows of the named layouts, or of all. A layout may lack any of its fields."""
    buffers = {k: x for k, x in chunk.buffers.items() if names is None or k.path[0] in names}
    size = sum(buffer.nbytes for buffer in buffers.values())
    require_room(size * len(index) // max(chunk.rows, 1), PARTITION)
    nesting, indexes = Nesting(buffers), [index]
    for parent, width, counts in nesting.lists:
        if width is None:
            indexes.append(_items_of(buffers[counts], indexes[parent]))
        else:
            indexes.append((indexes[parent][:, np.newaxis] * width + np.arange(width)).ravel())

    def take(buffer: NDArray[Any], own: NDArray[np.int64]) -> NDArray[Any]:
        # Only a mode that cannot raise writes straight to the output.
        return buffer.take(own, out=pooled(len(own), buffer.dtype), mode="clip")

    return {key: take(buffer, indexes[nesting.depths[key]]) for key, buffer in buffers.items()}


def _items_of(counts: NDArray[np.int64], lists: NDArray[np.int64]) -> NDArray[np.int64]:
    own = counts.take(lists)
    items: NDArray[np.int64] = np.repeat(np.cumsum(counts).take(lists) - np.cumsum(own), own)
    items += np.arange(len(items))
    return items
