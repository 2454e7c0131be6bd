"""`sr.min`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.layouts.reducers import Reducer
from serrate.operations.reducers._reduction import reduction
from serrate.operations.registration import operation


@implements(np.min, np.amin)
@operation
def min(
    array: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    initial: float | None = None,
    mask_identity: bool = True,
) -> Any:
    """Return the smallest item, along an axis or over the whole array.

    Missing items are skipped. With ``mask_identity``, a list with no items gives None.
    ``initial`` takes part in every comparison.

    >>> sr.min(sr.Array([[1, 2], [], [0, None]]), axis=1).to_list()
    [1, None, 0]
    """
    return reduction(array, Reducer("min", mask_identity, initial), axis, keepdims)
