"""`sr.ones_like`."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.structure._like import filled_like


@implements(np.ones_like)
@operation
def ones_like(
    array: ArrayLike, dtype: DTypeLike | None = None, *, including_unknown: bool = False
) -> Array:
    """Return the array's structure with its numbers ones.

    >>> sr.ones_like(sr.Array([[7, 8], None])).to_list()
    [[1, 1], None]
    """
    return filled_like(array, 1, "1", dtype, including_unknown)
