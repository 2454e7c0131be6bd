"""`sr.zeros_like`."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.structure._like import filled_like


@implements(np.zeros_like, np.empty_like)
@operation
def zeros_like(
    array: ArrayLike, dtype: DTypeLike | None = None, *, including_unknown: bool = False
) -> Array:
    """Return the array's structure with its numbers zeros, and strings empty.

    >>> sr.zeros_like(sr.Array([[7, 8], None])).to_list()
    [[0, 0], None]
    """
    return filled_like(array, 0, "", dtype, including_unknown)
