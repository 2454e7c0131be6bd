"""`sr.singletons`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.broadcast.descend import apply_to_items, map_variants_or_children
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.layout import Layout, List, Record, Union, unmask
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation


@operation
def singletons(array: ArrayLike, axis: int = 0) -> Array:
    """Return a list of one item for each item along an axis, or an empty list for a missing one.

    >>> sr.singletons(sr.Array([1, None, 3])).to_list()
    [[1], [], [3]]
    """

    def enclose(items: Layout) -> Layout:
        xp, (valid, content) = items.xp, unmask(items)
        if isinstance(items, Record) or isinstance(content, Union):
            return map_variants_or_children(items, enclose)
        counts = xp.full(items.length, 1) if valid is None else xp.astype(valid, np.int64)
        return List(Segments(xp, counts, xp.arange(items.length)), content)

    return Array(apply_to_items(to_layout(array), axis, enclose))
