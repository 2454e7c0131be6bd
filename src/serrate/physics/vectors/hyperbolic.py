"""A hyperbolic sine that is quick in float32, where NumPy's own is not vectorised."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.physics.vectors.formulas import formula
from serrate.physics.vectors.precision import dtype_of

_SERIES_BELOW = 1.0


def sinh(x: Any) -> Any:
    """Return the hyperbolic sine: in float32, from one exponential or a short series."""
    if not (isinstance(x, sr.Array) and x.ndim and dtype_of(x) == np.float32):
        return np.sinh(x)
    return _sinh32(x)


@formula
def _sinh32(xp: NumpyLike, x: Buffer) -> Buffer:
    size = xp.map("absolute", x)
    # Past 88.7 the exponential overflows before the result does, so it is taken of a little less.
    large = xp.greater(size, 88)
    grown = xp.map("exp", xp.where(large, xp.subtract(size, 1), size))
    plain = xp.subtract(xp.multiply(0.5, grown), xp.divide(0.5, grown))
    far = xp.where(large, xp.multiply(grown, math.e / 2), plain)
    # Near zero the two exponentials cancel.
    is_near = xp.less(size, _SERIES_BELOW)
    near = xp.where(is_near, x, 0.0)
    square, terms = xp.multiply(near, near), 1 / 362880
    for coefficient in (1 / 5040, 1 / 120, 1 / 6):
        terms = xp.add(coefficient, xp.multiply(square, terms))
    series = xp.add(near, xp.multiply(xp.multiply(near, square), terms))
    return xp.where(is_near, series, xp.map("copysign", far, x))
