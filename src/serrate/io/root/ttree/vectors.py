"""Entries that are a ``std::vector`` of numbers or of ATLAS's element links.

Each begins with a count of its bytes, a version and, in most cases, its length.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from serrate.io.root.ttree.branch import Decoder, Numbers
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path
from serrate.layouts.types import Type

_BYTE, _WORD = np.dtype(np.uint8), np.dtype(">u4")
_VERSION_AT, VECTOR_HEADER = 4, 10
_IS_MEMBERWISE, _MEMBERWISE_HEADER = 0x40, 16
LINK_MEMBERS = ("m_persKey", "m_persIndex")
_LINK_HEADER, _LINK = 20, 28
"""A link is the headers of its class and its base class, and then its two members."""

Indexes = NDArray[np.int64]


def _words(data: NDArray[np.uint8], places: Indexes) -> NDArray[np.uint32]:
    """Return the integers that start at some bytes, however those are aligned."""
    room = max(len(data) - _WORD.itemsize + 1, 0)
    return np.ndarray(room, _WORD, data, strides=(1,))[places].astype(np.uint32)


def _item_places(firsts: Indexes, counts: Indexes, step: int) -> Indexes:
    """Return where each item of some lists starts, given where the first of each list does."""
    stops = np.cumsum(counts)
    places = np.repeat(firsts - (stops - counts) * step, counts)
    places += np.arange(0, len(places) * step, step)
    return places


def _require_fit(fits: NDArray[np.bool_], path: Path) -> None:
    if not fits.all():
        raise ValueError(f"the vectors of {path[0]!r} do not fill their entries")


def _lengths(data: NDArray[np.uint8], ends: Indexes, stops: Indexes, path: Path) -> Indexes:
    """Return the lengths that come just before some places, which must be within their entries."""
    _require_fit(ends <= stops, path)
    return _words(data, ends - _WORD.itemsize).astype(INDEX)


def _links(data: NDArray[np.uint8], places: tuple[Indexes, Indexes], path: Path) -> Buffers:
    pairs = zip(LINK_MEMBERS, places, strict=True)
    return {BufferKey((*path, name), "data"): _words(data, at) for name, at in pairs}


class _Vectors(Decoder):
    stored = Numbers(_BYTE, is_jagged=True)

    def __init__(self, type: Type) -> None:
        self._type = type

    @property
    def type(self) -> Type:
        return self._type


class NumberVectors(_Vectors):
    """``vector<float>`` and the like."""

    def __init__(self, item: DType) -> None:
        super().__init__(Numbers(item, is_jagged=True).type)
        self._item = item

    def buffers(self, sizes: Indexes, data: NDArray[np.uint8], path: Path) -> Buffers:
        offsets, item = np.cumulative_sum(sizes, include_initial=True), self._item
        firsts, stops = offsets[:-1] + VECTOR_HEADER, offsets[1:]
        counts = _lengths(data, firsts, stops, path)
        _require_fit(firsts + counts * item.itemsize == stops, path)
        # Arrow copies each entry's values at once, which is several times as fast as NumPy's mask.
        parts = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        entries = pa.Array.from_buffers(pa.large_binary(), len(sizes), parts)
        joined = pc.binary_slice(entries, VECTOR_HEADER, len(data)).buffers()[2]
        stored = np.frombuffer(joined, item, counts.sum())
        values = stored.view(_BYTE) != 0 if item == BOOL else stored.astype(item.newbyteorder("="))
        return {BufferKey(path, "counts"): counts, BufferKey((*path, Items()), "data"): values}


class LinkVectors(_Vectors):
    """``vector<ElementLink<...>>``.

    ROOT mostly stores it memberwise: all the keys, and then all the indexes. uproot takes those
    bytes for one link after another.
    """

    def buffers(self, sizes: Indexes, data: NDArray[np.uint8], path: Path) -> Buffers:
        _require_fit(sizes >= VECTOR_HEADER, path)
        stops, word = np.cumsum(sizes), _WORD.itemsize
        is_memberwise = data[stops - sizes + _VERSION_AT] & _IS_MEMBERWISE != 0
        firsts = stops - sizes + np.where(is_memberwise, _MEMBERWISE_HEADER, VECTOR_HEADER)
        counts = _lengths(data, firsts, stops, path)
        _require_fit(firsts + counts * np.where(is_memberwise, 2 * word, _LINK) == stops, path)
        keys = np.where(
            np.repeat(is_memberwise, counts),
            _item_places(firsts, counts, word),
            _item_places(firsts + _LINK_HEADER, counts, _LINK),
        )
        indexes = keys + word * np.repeat(np.where(is_memberwise, counts, 1), counts)
        return {BufferKey(path, "counts"): counts} | _links(data, (keys, indexes), (*path, Items()))


class NestedLinkVectors(_Vectors):
    """``vector<vector<ElementLink<...>>>``. An inner vector is just its length and its links."""

    def buffers(self, sizes: Indexes, data: NDArray[np.uint8], path: Path) -> Buffers:
        stops, word = np.cumsum(sizes), _WORD.itemsize
        at = stops - sizes + VECTOR_HEADER
        outer = _lengths(data, at, stops, path)
        _require_fit(at + outer * word <= stops, path)
        inner, firsts = np.empty((2, outer.sum()), INDEX)
        # Each inner vector says where the next starts, so step through all the entries together.
        entries, slots, done = np.flatnonzero(outer), np.cumsum(outer) - outer, 0
        while len(entries):
            first, slot = at[entries] + word, slots[entries] + done
            firsts[slot] = first
            inner[slot] = counts = _lengths(data, first, stops[entries], path)
            at[entries] = first + counts * _LINK
            done += 1
            entries = entries[outer[entries] > done]
        _require_fit(at == stops, path)
        keys = _item_places(firsts + _LINK_HEADER, inner, _LINK)
        lists = {BufferKey(path, "counts"): outer, BufferKey((*path, Items()), "counts"): inner}
        return lists | _links(data, (keys, keys + word), (*path, Items(), Items()))
