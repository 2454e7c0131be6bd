"""Cutting a chunk's flat buffers at row boundaries, and joining chunks together.

A range of rows is a different range of each buffer, which depends on the counts of the lists that
the buffer lies in:

    rows      [[1, 2], [], [3, 4, 5]]
    counts    [2, 0, 3]                  rows 1 to 2 are counts[1:3]
    data      [1, 2, 3, 4, 5]            and data[2:5]

`Nesting` works out which counts govern each buffer, and `Cutter` uses that to slice them. Joining
is plain concatenation, since counts do not depend on where their lists start.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.pieces import Pieces
from serrate.execution.source import ROWS, Chunk, on_host
from serrate.execution.worker.memory import PARTITION, Purpose, room_for
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.buffers import BufferKey, Items, Path


class _Lists(NamedTuple):
    """One level of lists: the level that holds it, and its fixed size or else its counts."""

    parent: int
    size: int | None
    counts: BufferKey


class Nesting:
    """Which level of lists each of some buffers lies in.

    Attributes:
        lists: Every level of lists, each after the level that holds it.
        depths: The level of each buffer: 0 for the rows themselves, or ``k`` for ``lists[k - 1]``.
    """

    def __init__(self, keys: Iterable[BufferKey]) -> None:
        self.lists: list[_Lists] = []
        self.depths: dict[BufferKey, int] = {}
        known: dict[Path, int] = {}
        for key in keys:
            depth = 0
            for position, component in enumerate(key.path):
                if isinstance(component, Items):
                    inside = key.path[: position + 1]
                    if inside not in known:
                        self.lists.append(
                            _Lists(depth, component.size, BufferKey(inside[:-1], "counts"))
                        )
                        known[inside] = len(self.lists)
                    depth = known[inside]
            self.depths[key] = depth


class _Offsets:
    """Finds where lists start, by adding up the counts between the last list asked for and this.

    Tiles are taken in order, and a plain sum is far faster than a cumulative sum of all the counts.
    """

    def __init__(self, counts: NDArray[Any]) -> None:
        self._given, self._list, self._item = counts, 0, 0

    @functools.cached_property
    def _counts(self) -> NDArray[Any]:
        # Counts that are on a GPU are fetched only if their chunk has to be cut.
        return on_host(self._given)

    def items_of(self, lists: slice) -> slice:
        return slice(self._move_to(lists.start), self._move_to(lists.stop))

    def _move_to(self, target: int) -> int:
        if target > self._list:
            self._item += int(self._counts[self._list : target].sum())
        elif target < self._list:
            self._item -= int(self._counts[target : self._list].sum())
        self._list = target
        return self._item


class Cutter:
    """Gives any range of a chunk's rows, as slices of its buffers, without copying."""

    def __init__(self, nesting: Nesting, chunk: Chunk) -> None:
        self._lists, self.chunk = nesting.lists, chunk
        self._buffers = [
            (key, chunk.buffers[key], depth)
            for key, depth in nesting.depths.items()
            if key.role != "valid" or key in chunk.buffers
        ]
        self._offsets = {
            counts: _Offsets(chunk.buffers[counts])
            for _, size, counts in nesting.lists
            if size is None
        }

    def buffers(self, start: int, stop: int) -> dict[BufferKey, NDArray[Any]]:
        """Return the buffers of some rows."""
        if stop - start == self.chunk.rows:
            return {key: buffer for key, buffer, _ in self._buffers}
        spans = [slice(start, stop)]
        for parent, size, counts in self._lists:
            above = spans[parent]
            if size is None:
                spans.append(self._offsets[counts].items_of(above))
            else:
                spans.append(slice(above.start * size, above.stop * size))
        return {key: buffer[spans[depth]] for key, buffer, depth in self._buffers}

    def bindings(self, start: int, stop: int, others: Mapping[Any, Any]) -> dict[Hashable, Any]:
        """Return the inputs of a tile, together with some other values."""
        return {**others, **self.buffers(start, stop), ROWS: INDEX.type(stop - start)}


class Gatherer:
    """Gives any range of the rows of consecutive chunks, without concatenating the chunks.

    With several chunks each buffer is given as `Pieces`, which a device joins as it copies them.
    """

    def __init__(self, nesting: Nesting, chunks: Sequence[Chunk]) -> None:
        self._cutters = [Cutter(nesting, chunk) for chunk in chunks]
        self._edges = [0, *itertools.accumulate(chunk.rows for chunk in chunks)]

    def bindings(self, start: int, stop: int, others: Mapping[Any, Any]) -> dict[Hashable, Any]:
        """Return the inputs of a tile, together with some other values."""
        if len(self._cutters) == 1:
            return self._cutters[0].bindings(start, stop, others)
        parts = [
            cutter.buffers(max(start, low) - low, min(stop, high) - low)
            for cutter, (low, high) in zip(
                self._cutters, itertools.pairwise(self._edges), strict=True
            )
            if start < high and low < stop
        ]
        buffers = {key: Pieces([part[key] for part in parts]) for key in parts[0]}
        return {**others, **buffers, ROWS: INDEX.type(stop - start)}


def with_masks(nesting: Nesting, chunk: Chunk, masks: Iterable[BufferKey]) -> Chunk:
    """Return a chunk that has all the given ``valid`` masks. Those that it lacked are all True."""
    absent = [key for key in masks if key not in chunk.buffers]
    if not absent:
        return chunk
    chunk = chunk.on_host()
    lengths = [chunk.rows]
    for parent, size, counts in nesting.lists:
        lengths.append(int(chunk.buffers[counts].sum()) if size is None else lengths[parent] * size)
    filled = {key: np.ones(lengths[nesting.depths[key]], BOOL) for key in absent}
    return replace(chunk, buffers={**chunk.buffers, **filled})


def join(nesting: Nesting, chunks: Sequence[Chunk], purpose: Purpose = PARTITION) -> Chunk:
    """Return consecutive chunks as one, with the file and the first row of the first."""
    if len(chunks) == 1:
        return chunks[0]
    keys = [key for key in nesting.depths if any(key in chunk.buffers for chunk in chunks)]
    whole = [with_masks(nesting, chunk, keys) for chunk in chunks]
    with room_for(sum(chunk.nbytes for chunk in whole), purpose):
        buffers = {key: np.concatenate([chunk.buffers[key] for chunk in whole]) for key in keys}
    return Chunk(sum(chunk.rows for chunk in chunks), buffers, chunks[0].file, chunks[0].first_row)
