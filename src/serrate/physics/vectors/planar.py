"""Vectors in the transverse plane, and what those of every dimension share."""

from __future__ import annotations

import functools
import operator
from typing import Any

import serrate.namespace as sr
from serrate.namespace import register_behavior
from serrate.physics.vectors import algebra, coordinates, matching, transforms
from serrate.physics.vectors.stored import Vectors


@register_behavior("Vector2D")
class Vector2D:
    """Records with ``x`` and ``y``, or with ``rho`` and ``phi``.

    Sums and differences are Cartesian. A multiple keeps its coordinates and its other fields.
    """

    _dimension = 2
    _is_momentum = False
    _is_candidate = False
    _names = ("Vector2D", "Vector3D", "Vector4D")

    x = property(coordinates.x)
    y = property(coordinates.y)
    rho = r = property(coordinates.rho)
    rho2 = r2 = property(coordinates.rho2)
    phi = property(coordinates.phi)

    metric_table = matching.metric_table
    nearest = matching.nearest
    __before_assignment__ = algebra.ready_for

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

    def sum(self: Vectors, axis: int | None = -1, **options: Any) -> Vectors:
        """Return the sum along an axis. This also answers `sr.sum`, and takes its options."""
        values = [sr.sum(part, axis=axis, **options) for part in algebra.components(self)]
        charge = sr.sum(self["charge"], axis=axis, **options) if algebra.is_charged(self) else None
        return algebra.from_components(values, self, charge=charge)

    def unit(self: Vectors) -> Vectors:
        """Return the multiple whose ``abs`` is 1. A null vector stays null."""
        size = abs(abs(self))
        return self / (size + (size == 0))

    def rotateZ(self, angle: Any) -> Vectors:  # noqa: N802
        """Return the vectors turned about the z axis."""
        return transforms.rotated_about_z(self, angle)

    def to_Vector2D(self) -> Vectors:  # noqa: N802
        """Return the transverse part."""
        return algebra.from_components([coordinates.x(self), coordinates.y(self)], self)

    def negative(self: Vectors) -> Vectors:
        """Return the opposite, as ``-`` does."""
        return -self

    def absolute(self: Vectors) -> Any:
        """Return the length, or in four dimensions the mass, as ``abs`` does."""
        return abs(self)

    def divide(self: Vectors, divisor: Any) -> Vectors:
        """Return a fraction, as ``/`` does."""
        return self / divisor

    multiply = scale
    delta_phi = deltaphi
    to_2D = to_Vector2D  # noqa: N815

    def __add__(self: Vectors, other: Vectors) -> Vectors:
        values = algebra.pairwise(operator.add, self, other)
        charged = algebra.is_charged(self) and algebra.is_charged(other)
        charge = self["charge"] + other["charge"] if charged else None
        return algebra.from_components(values, self, other, charge=charge)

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
    _names = ("Momentum2D", "Momentum3D", "Momentum4D")

    px = Vector2D.x
    py = Vector2D.y
    pt = Vector2D.rho
    pt2 = Vector2D.rho2
