"""`sr.argmin`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def argmin(
    array: ArrayLike, axis: int | None = None, *, keepdims: bool = False, mask_identity: bool = True
) -> Array:
    """Return the position of the first smallest item, along an axis or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.
    Use ``keepdims`` to index with the result.

    >>> sr.argmin(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [0, None, 0]
    """
    return reduction(array, Reducer("argmin", mask_identity), axis, keepdims)
