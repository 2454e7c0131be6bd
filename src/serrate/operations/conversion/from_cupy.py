"""`sr.from_cupy`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.operations.conversion._shared import from_library
from serrate.operations.registration import operation


@operation
def from_cupy(array: Any, *, regulararray: bool = False, primitive_policy: str = "error") -> Array:
    """Return a CuPy array as an eager array on the same GPU, sharing it if it is contiguous.

    Args:
        array: A ``cupy.ndarray``.
        regulararray: Ignored: every inner dimension is regular either way.
        primitive_policy: With ``"promote"``, a single value becomes one row, and not an error.

    >>> import cupy  # doctest: +SKIP
    >>> sr.backend(sr.from_cupy(cupy.arange(3)))  # doctest: +SKIP
    'cupy'
    """
    return from_library(array, "cupy", primitive_policy)
