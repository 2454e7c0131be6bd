"""Where lists start and end in their content, and the index buffers that follow from that.

Algorithms never loop over lists. They use these buffers to work on all the items at once:

>>> import numpy as np
>>> from serrate.backends.cpu.nplike import NUMPY
>>> lists = Segments(NUMPY, np.array([2, 0, 3]))
>>> lists.offsets.tolist()
[0, 2, 2, 5]
>>> lists.parents.tolist()
[0, 0, 2, 2, 2]
>>> lists.local_index.tolist()
[0, 1, 0, 1, 2]
"""

from __future__ import annotations

from typing import Any

from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.layouts.cached import cached_property


class Segments:
    """A count for each list, and a start unless they are *packed*: end to end from zero.

    It holds counts and not stops, because packing leaves counts unchanged. So two arrays that were
    selected in the same way have the same counts, and broadcast without a check. Sibling columns
    share one Segments, and with it every buffer that has been derived from it.

    `offsets`, `total`, `parents` and `local_index` describe the lists as they lie once packed.
    ``same_size`` marks lists that all have one length, which is not known until they are computed.
    They then become regular lists.
    """

    def __init__(
        self, xp: NumpyLike, counts: Buffer, starts: Buffer | None = None, same_size: bool = False
    ) -> None:
        self.xp, self.counts, self._starts, self.same_size = xp, counts, starts, same_size
        self.is_packed = starts is None

    @classmethod
    def whole(cls, xp: NumpyLike, length: Scalar) -> Segments:
        """Return one segment that holds everything."""
        return cls(xp, xp.full(1, length))

    @classmethod
    def repeated(
        cls, xp: NumpyLike, length: Scalar, size: Scalar, starts: Buffer | None = None
    ) -> Segments:
        """Return ``length`` segments of one size, which may not be known yet."""
        return cls(xp, xp.full(length, size), starts, same_size=xp.known(size) is None)

    @property
    def packed(self) -> Segments:
        """The same counts, end to end."""
        return self if self.is_packed else self._packed

    @cached_property
    def _packed(self) -> Segments:
        return Segments(self.xp, self.counts, same_size=self.same_size)

    @cached_property
    def starts(self) -> Buffer:
        """The position in the content of each list's first item."""
        if self._starts is not None:
            return self._starts
        return self.xp.slice(self.offsets, 0, self.xp.length(self.counts))

    @cached_property
    def offsets(self) -> Buffer:
        """Zero, then the running sum of the counts."""
        return self.xp.cumulative_sum(self.counts) if self.is_packed else self.packed.offsets

    @cached_property
    def total(self) -> Scalar:
        """The number of items in all the lists."""
        return self.xp.item(self.offsets, self.xp.length(self.counts))

    @cached_property
    def parents(self) -> Buffer:
        """For each item, the list that holds it."""
        return self.xp.expand(self.offsets, self.total) if self.is_packed else self.packed.parents

    @cached_property
    def local_index(self) -> Buffer:
        """For each item, its position in its list."""
        return self.xp.subtract(self.xp.arange(self.total), self.repeat(self.packed.starts))

    @cached_property
    def positions(self) -> Buffer:
        """For each item, its position in the content."""
        xp = self.xp
        shift = xp.subtract(self.starts, self.packed.starts)
        return xp.add(xp.arange(self.total), self.repeat(shift))

    def repeat(self, values: Buffer) -> Buffer:
        """Return each list's value once for each of its items."""
        return self.xp.take(values, self.parents)

    def reduce(self, reducer: str, values: Buffer) -> Buffer:
        """Return one value for each list, from a value for each item."""
        return self.xp.reduce(reducer, values, self.offsets)

    def reduced_early(self, items: Any, pieces: Any) -> Any:
        """Return a layout with each list's state, if that can be had without its items.

        It can for the lists of a group-by, whose rows need then never move. ``pieces`` is the
        `InPieces` of a reduction, or None to keep each list's first item.
        """
        return None

    def take(self, index: Buffer) -> Segments:
        """Return some of the lists; an empty one for a position out of range."""
        xp = self.xp
        return Segments(
            xp, xp.take(self.counts, index), xp.take(self.starts, index), self.same_size
        )

    def only(self, keep: Buffer | None) -> Segments:
        """Return the same lists, but empty where a mask is false."""
        if keep is None:
            return self
        return Segments(self.xp, self.xp.where(keep, self.counts, 0), self.starts)

    def filter(self, keep: Buffer) -> tuple[Segments, Buffer]:
        """Return the lists of the items that a mask keeps, and those items' old positions."""
        kept = Segments(self.xp, self.reduce("sum", keep))
        return kept, self.xp.nonzero(keep, kept.total)
