"""Vectors in the transverse plane, and what those of every dimension share."""

from __future__ import annotations

import functools
import operator
from typing import Any

from serrate.array.behaviors import register_behavior
from serrate.physics.vectors import algebra, coordinates
from serrate.physics.vectors.stored import Vectors


@register_behavior("Vector2D")
class Vector2D:
    """Records with ``x`` and ``y``, or with ``rho`` and ``phi``.

    Sums and differences are Cartesian. A multiple keeps its coordinates and its other fields.
    """

    _dimension = 2
    _is_momentum = False

    x = property(coordinates.x)
    y = property(coordinates.y)
    rho = property(coordinates.rho)
    rho2 = property(coordinates.rho2)
    phi = property(coordinates.phi)

    def add(self: Vectors, other: Vectors) -> Vectors:
        """Return the sum, as ``+`` does."""
        return self + other

    def subtract(self: Vectors, other: Vectors) -> Vectors:
        """Return the difference, as ``-`` does."""
        return self - other

    def scale(self: Vectors, factor: Any) -> Vectors:
        """Return a multiple, as ``*`` does."""
        return self * factor

    def dot(self, other: Vectors) -> Any:
        """Return the scalar product. In four dimensions, that of a vector with itself is tau2."""
        return algebra.dot(self, other)

    def deltaphi(self, other: Vectors) -> Any:
        """Return the difference in azimuthal angle, between -pi and pi."""
        algebra.require(other, 2, "deltaphi")
        return coordinates.wrapped(coordinates.phi(self) - coordinates.phi(other))

    def __add__(self, other: Vectors) -> Vectors:
        return algebra.from_components(algebra.pairwise(operator.add, self, other), self, other)

    def __sub__(self, other: Vectors) -> Vectors:
        return algebra.from_components(algebra.pairwise(operator.sub, self, other), self, other)

    def __mul__(self, factor: Any) -> Vectors:
        if algebra.dimension(factor):
            raise TypeError("cannot multiply two vectors\nUse dot, or cross in three dimensions.")
        return algebra.scaled(self, factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Vectors:
        return algebra.scaled(self, 1 / divisor)

    def __neg__(self) -> Vectors:
        return algebra.scaled(self, -1)

    def __pos__(self) -> Vectors:
        return self

    def __abs__(self) -> Any:
        return coordinates.rho(self)

    def __eq__(self, other: Vectors) -> Any:
        return functools.reduce(operator.and_, algebra.pairwise(operator.eq, self, other))

    def __ne__(self, other: Vectors) -> Any:
        return functools.reduce(operator.or_, algebra.pairwise(operator.ne, self, other))


@register_behavior("Momentum2D")
class Momentum2D(Vector2D):
    """Records with ``pt`` and ``phi``, or with ``px`` and ``py``."""

    _is_momentum = True

    px = Vector2D.x
    py = Vector2D.y
    pt = Vector2D.rho
    pt2 = Vector2D.rho2
