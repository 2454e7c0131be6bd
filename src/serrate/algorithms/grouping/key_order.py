"""The order of keys, worked out on the host for all the keys of a partition at once.

A key is a number, a time, a string, or a record of those. Each is first given an integer *code*
that sorts as it does, and everything else is done on the codes. NaN and NaT are each one key, above
all others. A missing key comes last, whichever the direction.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from serrate.algorithms.merge import join
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, Lists, Record, unmask

_ROOM = 2**64
_FEW = 2**16
"""NumPy sorts integers below this by their digits, in linear time."""
_SIGN = np.uint64(2**63)


class Codes(NamedTuple):
    """Integers below ``width`` that are equal, and in order, just where some keys are."""

    values: NDArray[np.uint64]
    width: int

    def dense(self) -> Codes:
        """Return codes with no gaps between them."""
        return _ranked(pa.array(self.values))

    def order(self) -> NDArray[np.int64]:
        """Return the positions that sort the codes stably."""
        return self.runs()[0]

    def runs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return `order`, and how many times each distinct code occurs."""
        count = len(self.values)
        if self.width <= min(_FEW, count):
            counts = np.bincount(self.values.view(INDEX))
            narrow = self.values.astype(np.min_scalar_type(self.width - 1))
            return np.argsort(narrow, kind="stable"), counts[counts > 0]
        shift = count.bit_length()
        if self.width << shift <= _ROOM:
            values, positions = self.values, np.arange(count, dtype=np.uint64)
        else:
            # A sort that is not stable gives ranks, which take fewer bits.
            unstable = np.argsort(self.values)
            values = np.cumsum(_are_new(self.values.take(unstable)), dtype=np.uint64)
            positions = unstable.view(np.uint64)
        # With the position in its low bits, no two are equal, so the fastest sort is stable too.
        packed = values << shift
        packed |= positions
        packed.sort()
        starts = np.flatnonzero(_are_new(packed >> shift))
        packed &= 2**shift - 1
        return packed.view(INDEX), np.diff(starts, append=count)

    def first(self, count: int) -> NDArray[np.int64]:
        """Return the start of `order`, without sorting the rest."""
        if count >= len(self.values):
            return self.order()
        near = np.flatnonzero(self.values <= np.partition(self.values, count)[count])
        return near[Codes(self.values[near], self.width).order()[:count]]


def codes_of(keys: Layout, descending: Sequence[bool] = ()) -> Codes:
    """Return the codes of NumPy keys. ``descending`` has one flag, or one for each field."""
    valid, content = unmask(keys)
    if not isinstance(content, Record):
        codes = _of_values(content)
        if any(descending):
            codes = Codes(np.uint64(codes.width - 1) - codes.values, codes.width)
        return _missing_last(codes, valid)
    codes = Codes(np.zeros(content.length, np.uint64), 1)
    for k, name in enumerate(content.fields):
        flag = descending[k] if len(descending) > 1 else any(descending)
        codes = _then(codes, codes_of(content.field(name), [flag]))
    return _missing_last(codes, valid)


def codes_together(
    first: Layout, second: Layout, descending: Sequence[bool] = ()
) -> tuple[Codes, Codes]:
    """Return codes that can be compared between two layouts of one type. One more still fits."""
    codes = codes_of(join([first, second]), descending)
    values, width = codes.dense() if codes.width == _ROOM else codes
    return Codes(values[: first.length], width), Codes(values[first.length :], width)


def as_arrow(values: Layout) -> Any:
    """Return NumPy numbers, or packed strings, as an Arrow array to hash or to sort."""
    leaf = values.content if isinstance(values, Lists) else values
    assert isinstance(leaf, Leaf)
    if isinstance(values, Lists):
        parts = values.segments.offsets, leaf.data
        buffers = [None, *(pa.py_buffer(np.ascontiguousarray(part)) for part in parts)]
        return pa.Array.from_buffers(pa.large_binary(), values.length, buffers)
    # As integers, since Arrow would take NaT for null.
    return pa.array(leaf.data.view(INDEX) if leaf.dtype.kind in "mM" else leaf.data)


def _are_new(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    return np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)]


def _of_values(values: Layout) -> Codes:
    if isinstance(values, Lists):
        return _ranked(as_arrow(values.packed()))
    assert isinstance(values, Leaf)
    data = values.data
    if data.dtype.kind == "f":
        reals = np.add(data, 0.0, dtype=np.float64, casting="unsafe")  # This turns -0.0 into 0.0.
        reals[np.isnan(reals)] = np.nan
        # The bits of negative numbers run backwards, so all of theirs are flipped.
        ordinals = (reals.view(INDEX) >> 63).view(np.uint64)
        ordinals |= _SIGN
        ordinals ^= reals.view(np.uint64)
    elif data.dtype.kind in "mM":
        # NaT is the least integer, so going down by one makes it the greatest.
        ordinals = (data.view(np.uint64) ^ _SIGN) - np.uint64(1)
    else:
        ordinals = data.astype(np.uint64)
        if data.dtype.kind == "i":
            ordinals ^= _SIGN
    if not len(ordinals):
        return Codes(ordinals, 1)
    ordinals -= ordinals.min()
    return Codes(ordinals, int(ordinals.max()) + 1)


def _ranked(values: Any) -> Codes:
    """Hash the values, so that only the distinct ones are sorted."""
    import pyarrow.compute as pc  # Slow to import, and most programs have no keys.

    encoded = values.dictionary_encode()
    distinct = encoded.dictionary
    is_text = pa.types.is_large_binary(distinct.type)
    order = pc.sort_indices(distinct).to_numpy() if is_text else np.argsort(distinct.to_numpy())
    ranks = np.empty(len(order), np.uint64)
    ranks[order] = np.arange(len(order))
    return Codes(ranks.take(encoded.indices.to_numpy()), max(len(order), 1))


def _missing_last(codes: Codes, valid: NDArray[np.bool_] | None) -> Codes:
    if valid is None or valid.all():
        return codes
    values, width = codes.dense() if codes.width == _ROOM else codes
    return Codes(np.where(valid, values, np.uint64(width)), width + 1)


def _then(major: Codes, minor: Codes) -> Codes:
    """Return the codes of pairs."""
    if major.width == 1:
        return minor
    if major.width * minor.width >= _ROOM:
        minor = minor.dense()
    if major.width * minor.width >= _ROOM:
        major = major.dense()
    return Codes(major.values * np.uint64(minor.width) + minor.values, major.width * minor.width)
