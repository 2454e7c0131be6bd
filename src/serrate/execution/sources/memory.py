"""Rows that are already in memory."""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Iterator, Sequence

import numpy as np

from serrate.execution.source import Bulk, Chunk, Reader, Source
from serrate.execution.worker.tiles import Cutter, Nesting
from serrate.layouts.buffers import BufferKey, to_buffers
from serrate.layouts.layout import Layout


class MemorySource(Source):
    """A private copy of an eager NumPy layout, cut at some rows.

    ``row_edges`` runs from 0 to the length. Two equal edges make an empty partition.
    """

    def __init__(self, layout: Layout, row_edges: Sequence[int]) -> None:
        edges = [int(edge) for edge in row_edges]
        rows = int(layout.length)
        if len(edges) < 2 or edges[0] != 0 or edges[-1] != rows or edges != sorted(edges):
            raise ValueError(
                f"{len(edges)} edges do not cut {rows} rows into partitions\n"
                f"Give at least two, in order, starting at 0 and ending at {rows}."
            )
        self.type, self.token, self.npartitions = layout.type, uuid.uuid4().hex, len(edges) - 1
        self._edges = edges
        buffers = {key: np.array(buffer, order="C") for key, buffer in to_buffers(layout).items()}
        for buffer in buffers.values():
            buffer.flags.writeable = False
        self._whole = Chunk(rows, buffers)

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return read_chunk

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Chunk]:
        cutter = Cutter(Nesting(keys), self._whole)
        return [
            Chunk(stop - start, cutter.buffers(start, stop), None, start)
            for start, stop in itertools.pairwise(self._edges)
        ]

    def describe(self) -> str:
        return f"{self._whole.rows:,} rows in memory"


def read_chunk(chunk: Chunk, bulk: Bulk | None = None) -> Iterator[Chunk]:
    """Read a partition that is one chunk, leaving out masks with nothing missing."""
    if chunk.rows:
        needed = {
            key: buffer
            for key, buffer in chunk.buffers.items()
            if key.role != "valid" or not buffer.all()
        }
        yield Chunk(chunk.rows, needed, chunk.file, chunk.first_row)
