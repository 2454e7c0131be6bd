"""The error function, which NumPy lacks, as a Taylor series about the nearest tabulated point."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import NDArray

from serrate.physics._values import Value, column, converted

_POINTS_PER_UNIT = 16
_END = 6.0  # From here on, the function rounds to 1.
_TERMS = 10


def erf(x: Value) -> Value:
    """Return the error function, to within a few units in the last place."""
    size = np.minimum(np.abs(x), _END)
    point = np.rint(size * _POINTS_PER_UNIT)
    offset = size - point / _POINTS_PER_UNIT
    # NaN has no point of its own, and spreads through the offset.
    rows = np.maximum(converted(point, np.int64), 0)
    result = 0.0
    for coefficients in _series()[::-1]:
        result = result * offset + column(coefficients, rows)
    return np.copysign(result, x)


@functools.cache
def _series() -> NDArray[np.float64]:
    """Derivative n + 1 is a Gaussian times the nth Hermite polynomial, with alternating signs."""
    points = np.arange(_END * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    gaussian = 2 / math.sqrt(math.pi) * np.exp(-(points**2))
    hermite = np.polynomial.hermite.hermvander(-points, _TERMS - 2).T
    terms = [gaussian * row / math.factorial(n + 1) for n, row in enumerate(hermite)]
    return np.array([[math.erf(point) for point in points], *terms])
