"""`sr.unflatten`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.structure.unflatten import unflatten_layout
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout, to_layouts
from serrate.operations.registration import operation


@operation
def unflatten(array: ArrayLike, counts: ArrayLike | int, axis: int = 0) -> Array:
    """Group the items along an axis into lists of the given lengths, or of one regular size.

    A missing count gives a missing list. Unflattening what was flattened, by the same array's
    counts, moves nothing between partitions. Nor do ragged ``counts``, which have a list for each
    list along ``axis``.

    >>> jets = sr.Array([[1, 2], [], [3]])
    >>> sr.unflatten(sr.flatten(jets) * 10, sr.num(jets)).to_list()
    [[10, 20], [], [30]]
    >>> sr.unflatten(jets, [[1, 1], [0], [1]], axis=1).to_list()
    [[[1], [2]], [[]], [[3]]]
    """
    if isinstance(counts, int | np.integer):
        return Array(unflatten_layout(to_layout(array), int(counts), axis))
    layout, lengths = to_layouts([array, counts])
    return Array(unflatten_layout(layout, lengths, axis))
