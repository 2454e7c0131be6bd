"""`sr.nanargmax`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def nanargmax(
    array: ArrayLike, axis: int | None = None, *, keepdims: bool = False, mask_identity: bool = True
) -> Array:
    """Return the position of the first largest item, like `sr.argmax`, skipping NaN and NaT.

    >>> sr.nanargmax(sr.Array([[np.nan, 1, 2], [], [np.nan]]), axis=1).to_list()
    [2, None, None]
    """
    return reduction(array, Reducer("argmax", mask_identity), axis, keepdims, skip_nan=True)
