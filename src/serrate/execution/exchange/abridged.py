"""Keys whose strings are spelled out only once a tile, on their way to being grouped.

A string that came as a code is left empty, unless it is the one of its tile that stands for that
code. Beside each lies the distance to that one. Only those few are then decoded, copied and hashed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.grouping.key_order import codes_of
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Buffer
from serrate.execution.exchange.tables import KEYS, layout_in, under
from serrate.execution.source import Chunk
from serrate.layouts.buffers import BufferKey, Buffers, Path, to_buffers
from serrate.layouts.coded import coding_of, either
from serrate.layouts.layout import Layout, Leaf, List, Option, Record
from serrate.layouts.types import Type

_DISTANCES = "distances"
_Change: TypeAlias = Callable[[Layout, NDArray[Any] | None], Layout]


def abridged(keys: Layout, path: Path = ()) -> dict[BufferKey, Buffer]:
    """Return the buffers that replace some of those of lazy keys, and the distances."""
    if isinstance(keys, Option):
        return abridged(keys.content, path)
    if isinstance(keys, Record):
        fields = (abridged(keys.field(name), (*path, name)) for name in keys.fields)
        return {key: buffer for each in fields for key, buffer in each.items()}
    if (coded := coding_of(keys)) is None:
        return {}
    xp, own = keys.xp, keys.xp.arange(keys.length)
    # Moved up by one, the code of a missing string has a place too.
    slots = xp.add(coded.codes, 1)
    chosen = xp.scatter(xp.zeros(xp.add(coded.dictionary.length, 1)), slots, own)
    distances = xp.astype(xp.subtract(xp.take(chosen, slots), own), np.int32)
    strings = coded.dictionary.take(xp.where(xp.equal(distances, 0), coded.codes, MISSING))
    short = Record(xp, {KEYS: strings, _DISTANCES: Leaf(xp, distances)}, keys.length)
    full = Record(
        xp, {KEYS: keys, _DISTANCES: Leaf(xp, xp.zeros(keys.length, np.int32))}, keys.length
    )
    buffers = to_buffers(either(coded, short, full))
    return {BufferKey((k.path[0], *path, *k.path[1:]), k.role): x for k, x in buffers.items()}


def keys_at(chunk: Chunk, type: Type, rows: NDArray[np.int64]) -> Buffers:
    """Return the buffers of some of a chunk's keys, spelled out."""

    def at_rows(column: Layout, distances: NDArray[Any] | None) -> Layout:
        return column.take(rows if distances is None else rows + distances.take(rows))

    return under((KEYS,), to_buffers(_changed(layout_in(chunk, KEYS, type), chunk, at_rows)))


def keys_to_order(chunk: Chunk, type: Type) -> Layout:
    """Return keys in the same order as a chunk's. Abridged strings become their ranks."""

    def ranked(column: Layout, distances: NDArray[Any] | None) -> Layout:
        if distances is None or not distances.any():
            return column
        assert isinstance(column, List)
        chosen = np.flatnonzero(distances == 0)
        codes = codes_of(List.from_counts(column.counts.take(chosen), column.content))
        ranks = np.empty(len(distances), np.min_scalar_type(codes.width))
        ranks[chosen] = codes.values
        places = np.arange(len(distances))
        places += distances
        return Leaf(NUMPY, ranks.take(places))

    return _changed(layout_in(chunk, KEYS, type), chunk, ranked)


def _changed(keys: Layout, chunk: Chunk, change: _Change, path: Path = ()) -> Layout:
    """Return keys with each mask and each column changed, given any distances that it has."""
    if isinstance(keys, Option):
        valid = change(Leaf(NUMPY, keys.valid), None)
        assert isinstance(valid, Leaf)
        return Option(valid.data, _changed(keys.content, chunk, change, path))
    if isinstance(keys, Record) and keys.fields:
        fields = {k: _changed(keys.field(k), chunk, change, (*path, k)) for k in keys.fields}
        return Record(NUMPY, fields, fields[keys.fields[0]].length)
    return change(keys, chunk.buffers.get(BufferKey((_DISTANCES, *path), "data")))
