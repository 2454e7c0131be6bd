"""Whether two vectors are close, or point the same way."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics.vectors import algebra, coordinates
from serrate.physics.vectors.precision import in_float64
from serrate.physics.vectors.stored import Vectors, energy_sign, held


def isclose(
    self: Vectors, other: Vectors, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> Any:
    """Return where every coordinate is close, as in `sr.isclose`.

    They are the stored coordinates if both sides have the same, and otherwise the Cartesian ones.
    """
    algebra.require_same_dimension(self, other)
    close = functools.partial(sr.isclose, rtol=rtol, atol=atol, equal_nan=equal_nan)
    mine, theirs = held(self), held(other)
    if mine.keys() != theirs.keys():
        return functools.reduce(operator.and_, algebra.pairwise(close, self, other))
    tests = []
    for name in mine:
        a, b = self[mine[name]], other[theirs[name]]
        test = close(a, b)
        if name == "phi":  # Angles that are a whole turn apart are the same.
            test = test | close(b + coordinates.angle_between(a, b), b, equal_nan=False)
        tests.append(test)
    if "tau" in mine and not (energy_sign(self) is None and energy_sign(other) is None):
        a, b = coordinates.t(self), coordinates.t(other)
        tests.append(~(a * b < 0) | close(a, b))
    return functools.reduce(operator.and_, tests)


def is_parallel(self: Vectors, other: Vectors, tolerance: Any = 1e-05) -> Any:
    """Return where the cosine of the angle between vectors is within a tolerance of 1."""
    algebra.require_same_dimension(self, other)
    return _gap(self, other, 1) < abs(tolerance)


def is_antiparallel(self: Vectors, other: Vectors, tolerance: Any = 1e-05) -> Any:
    """Return where the cosine of the angle between vectors is within a tolerance of -1."""
    algebra.require_same_dimension(self, other)
    return _gap(self, other, -1) < abs(tolerance)


def is_perpendicular(self: Vectors, other: Vectors, tolerance: Any = 1e-05) -> Any:
    """Return where the cosine of the angle between vectors is within a tolerance of 0."""
    algebra.require_same_dimension(self, other)
    return _gap(self, other, 0) < abs(tolerance)


@in_float64
def _gap(left: Vectors, right: Vectors, cosine: int) -> Any:
    """Return how far the cosine of the angle is from a value. A null vector has none, so NaN."""
    a, b = algebra.spatial_components(left), algebra.spatial_components(right)
    lengths = np.sqrt(algebra.inner(a, a)) * np.sqrt(algebra.inner(b, b))
    return abs(algebra.inner(a, b) / lengths - cosine)
