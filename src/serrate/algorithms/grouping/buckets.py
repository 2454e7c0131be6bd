"""Groups whose items stay where they are. Counting and summing them needs no sort."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.grouping.key_order import Codes
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer
from serrate.ir.functions import INDEX, sum_dtype
from serrate.layouts.segments import Segments


class Buckets(Segments):
    """A group for each distinct code, in order. Of what segments do, it only filters and sums."""

    def __init__(self, codes: Codes, used: NDArray[np.int64] | None = None) -> None:
        """``used`` has the codes to make groups for, by default those that occur."""
        is_sparse = used is None and codes.width > 2 * len(codes.values)
        self.codes = codes.dense() if is_sparse else codes
        self._bins = self.codes.values.view(INDEX)
        counts = np.bincount(self._bins, minlength=self.codes.width)
        self._used = np.flatnonzero(counts) if used is None else used
        super().__init__(NUMPY, counts.take(self._used))

    @functools.cached_property
    def firsts(self) -> NDArray[np.int64]:
        """The position of each group's first item."""
        firsts = np.full(self.codes.width, len(self._bins))
        np.minimum.at(firsts, self._bins, np.arange(len(self._bins)))
        return firsts.take(self._used)

    @functools.cached_property
    def order(self) -> NDArray[np.int64]:
        """The positions of the items, group by group, for work that needs them side by side."""
        return self.codes.order()

    def filter(self, keep: Buffer) -> tuple[Segments, Buffer]:
        kept = np.flatnonzero(keep)
        return Buckets(self.codes._replace(values=self.codes.values.take(kept)), self._used), kept

    def reduce(self, reducer: str, values: Buffer) -> NDArray[Any]:
        assert reducer == "sum"
        sums = np.zeros(self.codes.width, sum_dtype(values.dtype))
        with np.errstate(all="ignore"):
            np.add.at(sums, self._bins, values.astype(sums.dtype, copy=False))
        return sums.take(self._used)
