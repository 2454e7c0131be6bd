"""Branches of plain numbers, decoded straight from their baskets.

A basket is a key and then, compressed together, its values and a table of where each entry starts.
"""

from __future__ import annotations

import struct
from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.host_memory import pooled
from serrate.io.files.ranges import ByteRanges
from serrate.io.root.ttree.blocks import decompress, decompress_start
from serrate.io.root.ttree.branch import Branch, Numbers
from serrate.ir.functions import BOOL, INDEX

_KEY_START = struct.Struct(">i2xi4xh")  # fNbytes, fObjlen, fKeylen
_KEY_END = struct.Struct(">iix")  # fNevBuf, fLast
_TABLE_START = struct.Struct(">ii")  # its length, and the first entry's distance from the key


class _Basket(NamedTuple):
    """The bytes of a basket's values and, if they were decoded, the offsets of its lists."""

    data: memoryview
    offsets: NDArray[Any] | None = None


def baskets_between(branch: Branch, start: int, stop: int) -> list[int]:
    """Return the numbers of the baskets that hold some entries."""
    starts = branch.starts
    reached = range(
        bisect_right(starts, start) - 1, min(bisect_left(starts, stop), len(starts) - 1)
    )
    return [k for k in reached if starts[k] < starts[k + 1]]


class Baskets:
    """Reads a branch from front to back, decompressing each basket once."""

    def __init__(self, ranges: ByteRanges, branch: Branch, numbers: Numbers) -> None:
        self._ranges, self._branch, self._numbers = ranges, branch, numbers
        self._starts = branch.starts
        self._unfinished: dict[int, _Basket] = {}

    def read(
        self, start: int, stop: int, shared: NDArray[np.int64] | None = None
    ) -> tuple[NDArray[np.int64] | None, NDArray[Any]]:
        """Return the counts, if the entries are lists, and the values of some entries.

        ``shared`` gives the counts of the same entries in another branch with the same counter. A
        basket's own table of offsets is not decoded if the basket lies within the entries, and has
        as many values as those counts add up to. If that holds for every basket, ``shared`` is
        returned.
        """
        item, counts, parts = self._numbers.item, shared, []
        wanted = baskets_between(self._branch, start, stop)
        rows = [(self._starts[k] - start, self._starts[k + 1] - start) for k in wanted]
        totals: list[int | None] = [None] * len(wanted)
        if shared is not None:
            sums = np.add.reduceat(shared, [max(first, 0) for first, _ in rows]).tolist()
            covered = (first >= 0 and last <= stop - start for first, last in rows)
            totals = [
                n if is_covered else None for n, is_covered in zip(sums, covered, strict=True)
            ]
        # Decompress all the baskets together, since each one evicts Python from the CPU's cache.
        baskets = [
            self._unfinished.get(k) or self._basket(k, items)
            for k, items in zip(wanted, totals, strict=True)
        ]
        self._unfinished = {wanted[-1]: baskets[-1]} if rows[-1][1] > stop - start else {}
        for (first, last), (data, offsets) in zip(rows, baskets, strict=True):
            low, high = max(-first, 0), min(last, stop - start) - first
            is_covered = high - low == last - first
            if offsets is not None:
                if counts is shared:
                    counts = pooled(stop - start, INDEX) if shared is None else shared.copy()
                assert counts is not None
                own = counts[first + low : first + high]
                np.subtract(offsets[low + 1 : high + 1], offsets[low:high], out=own)
                if own.min() < 0:
                    raise ValueError(f"the entries of {self._branch.name!r} are out of order")
                low, high = int(offsets[low]), int(offsets[high])
            if not is_covered:
                data = data[low * item.itemsize : high * item.itemsize]
            parts.append(np.frombuffer(data, item.base))
        # The one copy joins the baskets and swaps their bytes.
        values = pooled(sum(map(len, parts)), item.base.newbyteorder("="))
        np.concatenate(parts, out=values)
        if item.base == BOOL:
            np.not_equal(values.view(np.uint8), 0, out=values)
        return counts, values

    def _basket(self, k: int, items: int | None) -> _Basket:
        """Return a basket, without offsets if it holds the expected number of items."""
        name, size = self._branch.name, self._numbers.item.itemsize
        table: NDArray[Any] | None
        entries = self._starts[k + 1] - self._starts[k]
        if span := self._branch.span(k):
            stored = self._ranges.view(*span)
            try:
                data, table = _unpack(stored, entries, None if items is None else items * size)
            except Exception as error:  # Each codec has errors of its own.
                raise ValueError(f"basket {k} of {name!r} is damaged: {error}") from error
        else:
            embedded = self._branch.embedded(k)
            data, table = embedded.data, embedded.offsets()
        offsets = None
        if not self._numbers.is_jagged:
            items = entries
        elif table is not None or items is None or items * size != len(data):
            offsets = self._counted_offsets(k) if table is None else table // size
            is_sound = len(offsets) == entries + 1 and offsets[0] == 0
            # No entry may start in the middle of an item. If one does, the division rounded it
            # down, and the sums differ. Unlike a comparison of the arrays, they allocate nothing.
            if is_sound and table is not None and size > 1:
                is_sound = offsets.sum(dtype=INDEX) * size == table.sum(dtype=INDEX)
            items = int(offsets[-1]) if is_sound else -1
        if len(data) != items * size:
            raise ValueError(f"basket {k} of {name!r} does not fit its entries")
        return _Basket(data, offsets)

    def _counted_offsets(self, k: int) -> NDArray[np.int64]:
        """Return the offsets of a basket that was written without its table."""
        (start, stop), counter = self._starts[k : k + 2], self._branch.counter
        if counter and counter.numbers:
            counts = Baskets(self._ranges, counter, counter.numbers).read(start, stop)[1]
        elif (model := self._branch.model.count_branch) is not None:
            counts = model.array(entry_start=start, entry_stop=stop, library="np", array_cache=None)
        else:
            raise ValueError(f"basket {k} of {self._branch.name!r} lacks its table of entries")
        return np.cumulative_sum(counts, dtype=INDEX, include_initial=True)


def _unpack(
    stored: memoryview, entries: int, expected: int | None
) -> tuple[memoryview, NDArray[np.int32] | None]:
    """Return a basket's values and, unless they are as long as expected, its table in bytes."""
    stored_size, size, key_length = _KEY_START.unpack_from(stored)
    if not _KEY_START.size + _KEY_END.size <= key_length <= stored_size <= len(stored):
        raise ValueError("its key does not fit it")
    own_entries, last = _KEY_END.unpack_from(stored, key_length - _KEY_END.size)
    if own_entries != entries:
        raise ValueError(f"it has {own_entries} entries, but its branch gives it {entries}")
    values_end = last - key_length
    if not 0 <= values_end <= size:
        raise ValueError("its key does not fit its values")
    blocks = stored[key_length:stored_size]
    if values_end == expected and values_end + _TABLE_START.size <= size:
        content = decompress_start(blocks, size, values_end + _TABLE_START.size)
        # Damage that changes the length of the values moves the table too.
        if _TABLE_START.unpack_from(content, values_end) == (entries + 1, key_length):
            return content[:values_end], None
    content = decompress(blocks, size)
    if values_end == size:
        return content, None
    table = np.frombuffer(content[values_end:], ">i4")[1:] - np.int32(key_length)
    table[-1] = values_end
    return content[:values_end], table
