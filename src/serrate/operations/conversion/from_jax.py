"""`sr.from_jax`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.operations.conversion._shared import from_library
from serrate.operations.registration import operation


@operation
def from_jax(array: Any, *, regulararray: bool = False, primitive_policy: str = "error") -> Array:
    """Return a JAX array as an eager array on the same device.

    Args:
        array: A ``jax.Array``, or a tracer inside a function that JAX transforms.
        regulararray: Ignored: every inner dimension is regular either way.
        primitive_policy: With ``"promote"``, a single value becomes one row, and not an error.

    >>> import jax.numpy as jnp
    >>> str(sr.from_jax(jnp.zeros((2, 3), "float32")).type)
    '2 * 3 * float32'
    """
    return from_library(array, "jax", primitive_policy)
