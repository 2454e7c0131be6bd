"""Entries that are not plain numbers, and that uproot misreads, decoded from their bytes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from serrate.io.root.ttree.branch import Decoder, Numbers
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path
from serrate.layouts.types import CHAR, STRING, LeafType, ListType, RecordType, Type

_BYTE, _BITS = np.dtype(np.uint8), np.dtype(">u4")
_LONG = 255
"""A string's first byte is its length, or else this, and then four bytes of length."""
_IS_REFERENCED, _PROCESS_ID_BYTES = 0x10, 2


class CStrings(Decoder):
    """Strings, as in ``"label/C"``. ROOT writes nothing for an empty one, not even its length."""

    stored = Numbers(_BYTE, is_jagged=True)

    @property
    def type(self) -> Type:
        return ListType(LeafType(_BYTE, parameters=CHAR), parameters=STRING)

    def buffers(self, sizes: NDArray[np.int64], data: NDArray[np.uint8], path: Path) -> Buffers:
        written = np.flatnonzero(sizes)
        starts = (np.cumsum(sizes) - sizes)[written]
        lengths = data[starts].astype(INDEX)
        is_long = lengths == _LONG
        long_lengths = starts[is_long, None] + np.arange(1, 5)
        lengths[is_long] = data.take(long_lengths, mode="clip").view(">u4").ravel()
        if not np.array_equal(lengths + 1 + 4 * is_long, sizes[written]):
            raise ValueError(f"a string of {path[0]!r} is not as long as its entry")
        counts, is_text = np.zeros(len(sizes), INDEX), np.ones(len(data), BOOL)
        counts[written] = lengths
        is_text[starts] = is_text[long_lengths] = False
        return {
            BufferKey(path, "counts"): counts,
            BufferKey((*path, Items()), "data"): data[is_text],
        }


class LeafList(Decoder):
    """Several leaves, as in ``"id/I:position[3]/F"``. An entry is a C struct with no padding."""

    def __init__(self, entry: DType) -> None:
        self._entry, self._names = entry, entry.names or ()
        self.stored = Numbers(np.dtype((_BYTE, (entry.itemsize,))), is_jagged=False)

    @property
    def type(self) -> Type:
        return RecordType({name: Numbers(self._entry[name], False).type for name in self._names})

    def buffers(self, sizes: NDArray[np.int64], data: NDArray[np.uint8], path: Path) -> Buffers:
        entries = data.view(self._entry)
        buffers: Buffers = {}
        for name in self._names:
            leaf = self._entry[name]
            values = entries[name].astype(leaf.base.newbyteorder("=")).ravel()
            key = BufferKey((*path, name, *map(Items, leaf.shape)), "data")
            buffers[key] = values.view(np.uint8) != 0 if leaf.base == BOOL else values
        return buffers


class ObjectBits(Decoder):
    """The ``fBits`` of split TObjects, as in Delphes.

    Two more bytes follow those of an object that a TRef points to, and one of its bits says so.
    """

    stored = Numbers(_BYTE, is_jagged=True)

    def __init__(self, is_jagged: bool) -> None:
        self._is_jagged = is_jagged

    @property
    def type(self) -> Type:
        return Numbers(_BITS, self._is_jagged).type

    def buffers(self, sizes: NDArray[np.int64], data: NDArray[np.uint8], path: Path) -> Buffers:
        stops = np.cumsum(sizes)
        counts, is_start = np.zeros(len(sizes), INDEX), np.zeros(len(data), BOOL)
        # Each object says where the next starts, so step through all the entries together.
        entries = np.flatnonzero(sizes)
        at = (stops - sizes)[entries]
        while len(entries):
            is_start[at] = True
            counts[entries] += 1
            is_referenced = data.take(at + _BITS.itemsize - 1, mode="clip") & _IS_REFERENCED != 0
            at += _BITS.itemsize + _PROCESS_ID_BYTES * is_referenced
            left = stops[entries] - at
            if left.min() < 0:
                raise ValueError(f"the values of {path[0]!r} do not fill their entries")
            entries, at = entries[left > 0], at[left > 0]
        places = np.flatnonzero(is_start)[:, None] + np.arange(_BITS.itemsize)
        values = data[places].view(_BITS).ravel().astype(np.uint32)
        if self._is_jagged:
            return {BufferKey(path, "counts"): counts, BufferKey((*path, Items()), "data"): values}
        if (counts != 1).any():
            raise ValueError(f"an entry of {path[0]!r} does not have one value")
        return {BufferKey(path, "data"): values}
