"""Deciding which new partition each row goes to, and cutting a partition into those pieces.

The new partitions get ranges of keys that hold about equally many rows, going by a sample of each
old one. The ranges depend only on the keys, so that every stage sees the same partitions whichever
columns it reads.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.grouping.key_order import codes_of, codes_together
from serrate.algorithms.rows.arrangements import Sorted
from serrate.execution.exchange.abridged import keys_at
from serrate.execution.exchange.arranging import Arranger
from serrate.execution.exchange.tables import KEYS, layout_in, taken
from serrate.execution.source import Chunk
from serrate.execution.worker.memory import PARTITION, Purpose, make_room, require_room
from serrate.execution.worker.tiles import Cutter, Nesting, join
from serrate.layouts.buffers import BufferKey
from serrate.layouts.layout import Layout

_SAMPLED = 256
_NOTES = ("partition", "row", "weight", "bytes")
_PARTITION, _ROW, _WEIGHT, _BYTES = (BufferKey((name,), "data") for name in _NOTES)
_BLOCK_ROWS = 1 << 16
"""Keys are compared with the borders this many at a time, which takes little memory."""
_BYTES_TO_ROUTE = 16
_COPIES = 3
"""A new partition is held as pieces, then joined, and then arranged."""

_ONE_RANGE = Purpose(
    "bringing together the rows of one key, or of one range of keys,",
    "Only count, sum or otherwise reduce such groups, which moves no rows; or select fewer fields, "
    "use a finer key, or lower the reader's rows_per_partition=.",
)


@dataclass(frozen=True)
class Router:
    """The steps of one exchange that find the rows' ways to so many new ``partitions``."""

    arranger: Arranger
    partitions: int

    def sample(self, number: int, chunk: Chunk) -> Chunk:
        """Return some keys of a partition, with their places and how much each stands for."""
        count = min(chunk.rows, _SAMPLED)
        rows = np.sort(np.random.default_rng(number).choice(chunk.rows, count, replace=False))
        notes = {
            _PARTITION: np.full(count, number),
            _ROW: rows,
            _WEIGHT: np.full(count, chunk.rows / max(count, 1)),
            _BYTES: np.full(count, chunk.nbytes / max(count, 1)),
        }
        return Chunk(count, keys_at(chunk, self.arranger.keys, rows) | notes)

    def borders(self, *samples: Chunk) -> Chunk:
        """Return the key, and the place, at which each new partition but the first begins."""
        sample = join(Nesting(samples[0].buffers), samples)
        order = codes_of(self._keys(sample), self._descending).order()
        rows = np.cumsum(sample.buffers[_WEIGHT][order])
        shares = np.arange(1, self.partitions) / self.partitions
        chosen = order[np.searchsorted(rows, shares * rows[-1])] if sample.rows else order
        borders = Chunk(len(chosen), taken(sample, None, chosen))
        if self.arranger.moves_rows and not isinstance(self.arranger.arrangement, Sorted):
            # dask would load all the pieces before a task could refuse them.
            ways = self._destinations(0, sample, borders)
            sizes = np.bincount(ways, sample.buffers[_BYTES], minlength=1)
            require_room(_COPIES * int(sizes.max()), _ONE_RANGE)
        return borders

    def cut(self, number: int, chunk: Chunk, borders: Chunk | None) -> list[Chunk]:
        """Return the piece of a partition for each new one. Rows keep their order."""
        if self.partitions == 1:
            return [chunk]
        make_room(_COPIES * chunk.nbytes)
        if borders is None:
            ways = chunk.buffers[BufferKey((KEYS, self.arranger.keys.fields[0]), "data")]
        else:
            ways = self._destinations(number, chunk, borders)
        sizes = np.bincount(ways, minlength=self.partitions)
        if np.any(ways[1:] < ways[:-1]):
            require_room(_BYTES_TO_ROUTE * chunk.rows, PARTITION)
            order = np.argsort(ways.astype(np.min_scalar_type(self.partitions)), kind="stable")
            chunk = Chunk(chunk.rows, taken(chunk, None, order))
        cutter = Cutter(Nesting(chunk.buffers), chunk)
        edges = [0, *np.cumsum(sizes).tolist()]
        return [Chunk(b - a, cutter.buffers(a, b)) for a, b in itertools.pairwise(edges)]

    def _destinations(self, number: int, chunk: Chunk, borders: Chunk) -> NDArray[Any]:
        ways = np.empty(chunk.rows, np.min_scalar_type(self.partitions))
        cutter = Cutter(Nesting(key for key in chunk.buffers if key.path[0] == KEYS), chunk)
        for start in range(0, chunk.rows, _BLOCK_ROWS):
            stop = min(start + _BLOCK_ROWS, chunk.rows)
            block = Chunk(stop - start, cutter.buffers(start, stop))
            ways[start:stop] = self._block_destinations(number, start, block, borders)
        return ways

    def _block_destinations(
        self, number: int, start: int, block: Chunk, borders: Chunk
    ) -> NDArray[Any]:
        own, edges = codes_together(self._keys(block), self._keys(borders), self._descending)
        if not isinstance(self.arranger.arrangement, Sorted):
            return np.searchsorted(edges.values, own.values, "right")
        # Equal keys need not meet, so a common one is spread out by its rows' places. A row comes
        # before a border with its own key if that lies in a later partition, or later in this one.
        homes = borders.buffers[_PARTITION]
        ways = np.searchsorted(edges.values + (homes > number), own.values, "right")
        for k in np.flatnonzero(homes == number):
            earlier = slice(max(borders.buffers[_ROW][k] - start, 0))
            ways[earlier] -= own.values[earlier] == edges.values[k]
        return ways

    def _keys(self, chunk: Chunk) -> Layout:
        return layout_in(chunk, KEYS, self.arranger.keys)

    @property
    def _descending(self) -> tuple[bool, ...]:
        return getattr(self.arranger.arrangement, "descending", ())
