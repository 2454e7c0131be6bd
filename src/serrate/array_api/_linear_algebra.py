"""The products of the main namespace."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.array.array import Array
from serrate.array_api._shared import standard
from serrate.operations.numpy_functions import axes as by_axes
from serrate.operations.numpy_functions import matrices


@standard
def matmul(x1: Array, x2: Array, /) -> Array:
    """Return the product of matrices, or of stacks of them."""
    return matrices.matmul(x1, x2)


@standard
def matrix_transpose(x: Array, /) -> Array:
    """Swap the last two axes."""
    return by_axes.matrix_transpose(x)


@standard
def tensordot(x1: Array, x2: Array, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    """Return the sums of products over some axes of each array."""
    return matrices.tensordot(x1, x2, axes)


@standard
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the dot products of the lists along an axis, which may be ragged."""
    return matrices.vecdot(x1, x2, axis=axis)
