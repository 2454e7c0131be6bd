"""`sr.from_awkward`."""

from __future__ import annotations

import operator
from typing import Any

from serrate.array.array import Array
from serrate.array.operands import to_layout
from serrate.execution.sources.memory import MemorySource
from serrate.layouts.move import to_host


def from_awkward(array: Any, npartitions: int | None = None) -> Array:
    """Return an Awkward array as an eager array; with ``npartitions``, as a lazy one.

    An eager array shares the data. A lazy one holds a copy, in partitions of nearly equal size.

    >>> import awkward as ak
    >>> sr.from_awkward(ak.Array([[1, 2], [], [3]]), npartitions=2)
    <Array (lazy, 2 partitions) type='## * var * int64'>
    """
    eager = Array(array)
    if npartitions is None:
        return eager
    if operator.index(npartitions) < 1:
        raise ValueError(f"cannot make {npartitions} partitions\nPass 1 or more.")
    edges = [len(eager) * k // npartitions for k in range(npartitions + 1)]
    return Array(MemorySource(to_host(to_layout(eager)), edges).trace(), attrs=eager.attrs or None)
