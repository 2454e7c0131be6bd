"""Branches of plain numbers, decoded straight from their baskets."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
import uproot
from numpy.typing import NDArray

from serrate.layouts.types import LeafType, ListType, RegularType, Type
from serrate.program.functions import BOOL, INDEX, DType


class Numbers(NamedTuple):
    """How a branch stores an entry: one item, or a list of them. An item may have a shape."""

    item: DType
    is_jagged: bool

    @classmethod
    def of(cls, branch: Any) -> Numbers | None:
        """Return how a branch is stored, or None if it needs uproot's interpretation."""
        content = branch.interpretation
        is_jagged = type(content) is uproot.AsJagged and content.header_bytes == 0
        if is_jagged:
            content = content.content
        if type(content) is not uproot.AsDtype or content.from_dtype.base.kind not in "biuf":
            return None
        is_converted = content.from_dtype.newbyteorder("=") != content.to_dtype
        return None if is_converted else cls(content.from_dtype, is_jagged)

    @property
    def type(self) -> Type:
        """The type of an entry."""
        type: Type = LeafType(self.item.base.newbyteorder("="))
        for size in reversed(self.item.shape):
            type = RegularType(type, size)
        return ListType(type) if self.is_jagged else type


class Baskets:
    """Reads a branch from front to back, decompressing each basket once."""

    def __init__(self, branch: Any, numbers: Numbers) -> None:
        self._branch, self._numbers = branch, numbers
        self._starts: list[int] = branch.entry_offsets
        self._held: tuple[int, NDArray[Any], NDArray[Any] | None] | None = None

    def read(self, start: int, stop: int) -> tuple[NDArray[Any] | None, NDArray[Any]]:
        """Return the counts, if the entries are lists, and the values of some entries."""
        item = self._numbers.item
        counts = np.empty(stop - start, INDEX) if self._numbers.is_jagged else None
        pieces = []
        for k in range(bisect_right(self._starts, start) - 1, len(self._starts) - 1):
            base = self._starts[k]
            if base >= stop:
                break
            low, high = max(start, base) - base, min(stop, self._starts[k + 1]) - base
            data, offsets = self._basket(k)
            if counts is not None and offsets is not None:
                out = counts[base + low - start : base + high - start]
                np.subtract(offsets[low + 1 : high + 1], offsets[low:high], out=out)
                low, high = int(offsets[low]), int(offsets[high])
            pieces.append(data[low * item.itemsize : high * item.itemsize].view(item.base))
        if item.base == BOOL:
            return counts, np.concatenate(pieces).view(np.uint8) != 0
        # The one copy joins the baskets and swaps their bytes.
        return counts, np.concatenate(pieces, dtype=item.base.newbyteorder("="))

    def _basket(self, k: int) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Return a basket's bytes and, for lists, its offsets in items."""
        if self._held is None or self._held[0] != k:
            basket, size = self._branch.basket(k), self._numbers.item.itemsize
            entries = items = self._starts[k + 1] - self._starts[k]
            offsets = None
            if self._numbers.is_jagged:
                if basket.byte_offsets is None:
                    offsets = np.cumulative_sum(basket.counts, dtype=INDEX, include_initial=True)
                else:
                    offsets = basket.byte_offsets // size
                items = int(offsets[-1]) if len(offsets) == entries + 1 and offsets[0] == 0 else -1
            if len(basket.data) != items * size:
                raise ValueError(f"basket {k} of {self._branch.name!r} does not fit its entries")
            self._held = k, basket.data, offsets
        return self._held[1:]
