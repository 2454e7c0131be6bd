"""`sr.full_like`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.structure._like import filled_like


@implements(np.full_like)
@operation
def full_like(
    array: ArrayLike,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    including_unknown: bool = False,
) -> Array:
    """Return the array's structure with one value everywhere, in the dtype that was there.

    >>> sr.full_like(sr.Array([[7.5, 8.5], None]), 2).to_list()
    [[2.0, 2.0], None]
    """
    text = fill_value if isinstance(fill_value, bytes) else str(fill_value)
    return filled_like(array, fill_value, text, dtype, including_unknown)
