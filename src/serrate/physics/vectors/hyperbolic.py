"""A hyperbolic sine that is quick in float32, where NumPy's own is not vectorised."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics.vectors.precision import dtype_of

_SERIES_BELOW = 1.0


def sinh(x: Any) -> Any:
    """Return the hyperbolic sine: in float32, from one exponential or a short series."""
    if not (isinstance(x, sr.Array) and x.ndim and dtype_of(x) == np.float32):
        return np.sinh(x)
    size = abs(x)
    # Past 88.7 the exponential overflows before the result does, so it is taken of a little less.
    large = size > 88
    grown = np.exp(sr.where(large, size - 1, size))
    far = sr.where(large, grown * (math.e / 2), 0.5 * grown - 0.5 / grown)
    # Near zero the two exponentials cancel.
    is_near = size < _SERIES_BELOW
    near = sr.where(is_near, x, np.float32(0))
    square = near * near
    terms = 1 / 6 + square * (1 / 120 + square * (1 / 5040 + square * (1 / 362880)))
    return sr.where(is_near, near + near * square * terms, np.copysign(far, x))
