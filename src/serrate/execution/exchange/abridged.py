"""Keys whose strings are spelled out only once a tile, on their way to being grouped.

A string that came as a code is left empty, unless it is the one of its tile that stands for that
code. Beside each lies the distance to that one. Only those few are then decoded, copied and hashed.
"""

from __future__ import annotations

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Buffer
from serrate.execution.exchange.tables import KEYS, layout_in
from serrate.execution.source import Chunk
from serrate.layouts.buffers import BufferKey, Path, to_buffers
from serrate.layouts.coded import coding_of, either
from serrate.layouts.layout import Coded, Layout, Leaf, List, Option, Record
from serrate.layouts.types import Type

_DISTANCES = "distances"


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
    distances = xp.subtract(xp.take(chosen, slots), own)
    strings = coded.dictionary.take(xp.where(xp.equal(distances, 0), coded.codes, MISSING))
    short = Record(xp, {KEYS: strings, _DISTANCES: Leaf(xp, distances)}, keys.length)
    full = Record(xp, {KEYS: keys, _DISTANCES: Leaf(xp, xp.zeros(keys.length))}, keys.length)
    buffers = to_buffers(either(coded, short, full))
    return {BufferKey((k.path[0], *path, *k.path[1:]), k.role): x for k, x in buffers.items()}


def keys_of(chunk: Chunk, type: Type) -> Layout:
    """Return a chunk's keys, which may have been abridged."""

    def restored(keys: Layout, path: Path) -> Layout:
        if isinstance(keys, Option):
            return keys.with_content(restored(keys.content, path))
        if isinstance(keys, Record):
            fields = {name: restored(keys.field(name), (*path, name)) for name in keys.fields}
            return Record(NUMPY, fields, keys.length, keys.parameters, keys.is_tuple)
        distances = chunk.buffers.get(BufferKey((_DISTANCES, *path), "data"))
        if distances is None or not distances.any():
            return keys
        assert isinstance(keys, List)
        chosen, codes = np.flatnonzero(distances == 0), np.empty_like(distances)
        codes[chosen] = np.arange(len(chosen))
        codes = codes.take(np.arange(len(codes)) + distances)
        dictionary = List.from_counts(keys.counts.take(chosen), keys.content, keys.parameters)
        segments = dictionary.segments.take(codes)
        return List(segments, keys.content, keys.parameters, Coded(dictionary, codes))

    return restored(layout_in(chunk, KEYS, type), ())
