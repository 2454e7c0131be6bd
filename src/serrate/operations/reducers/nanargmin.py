"""`sr.nanargmin`."""

from __future__ import annotations

from serrate.algorithms.reduce.reducers import Reducer
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reducer, reduction


@reducer
def nanargmin(
    array: ArrayLike, axis: int | None = None, *, keepdims: bool = False, mask_identity: bool = True
) -> Array:
    """Return the position of the first smallest item, like `sr.argmin`, skipping NaN and NaT.

    >>> sr.nanargmin(sr.Array([[np.nan, 1, 2], [], [np.nan]]), axis=1).to_list()
    [1, None, None]
    """
    return reduction(array, Reducer("argmin", mask_identity), axis, keepdims, skip_nan=True)
