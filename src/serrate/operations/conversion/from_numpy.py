"""`sr.from_numpy`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.array.array import Array
from serrate.operations.conversion._shared import from_library
from serrate.operations.registration import operation


@operation
def from_numpy(
    array: Any,
    *,
    regulararray: bool = False,
    recordarray: bool = True,
    primitive_policy: str = "error",
) -> Array:
    """Return a NumPy array as an eager array, sharing its numbers if they are contiguous.

    A masked array gives missing values, and an array of text gives strings.

    Args:
        array: A ``numpy.ndarray`` of any dtype but ``object``.
        regulararray: Ignored: every inner dimension is regular either way.
        recordarray: Whether a structured array gives records. If not, it is an error.
        primitive_policy: With ``"promote"``, a single value becomes one row, and not an error.

    >>> sr.from_numpy(np.ma.masked_equal([[1, 2], [3, 0]], 0))
    <Array [[1, 2], [3, None]] type='2 * 2 * ?int64'>
    """
    if not recordarray and isinstance(array, np.ndarray) and array.dtype.names is not None:
        raise TypeError("a structured array can only become records\nLeave out recordarray=False.")
    return from_library(array, "numpy", primitive_policy)
