"""`sr.sum`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.layouts.reducers import Reducer
from serrate.operations.reducers._reduction import reduction
from serrate.operations.registration import operation


@implements(np.sum)
@operation
def sum(
    array: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Any:
    """Return the sum of the items, along an axis or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.
    Floating-point sums accumulate in float64.

    >>> sr.sum(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [3, 0, 0]
    """
    return reduction(array, Reducer("sum", mask_identity), axis, keepdims)
