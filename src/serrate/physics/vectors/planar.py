"""Vectors in the transverse plane, and what those of every dimension share."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import Any

import serrate.namespace as sr
from serrate.namespace import register_behavior
from serrate.physics.vectors import algebra, comparisons, coordinates, forms, matching, transforms
from serrate.physics.vectors.conversions import to_dimension, with_conversions
from serrate.physics.vectors.scaling import scaled
from serrate.physics.vectors.stored import Vectors, dimension


@register_behavior("Vector2D")
@with_conversions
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
    isclose = comparisons.isclose
    is_parallel = comparisons.is_parallel
    is_antiparallel = comparisons.is_antiparallel
    is_perpendicular = comparisons.is_perpendicular
    __before_assignment__ = forms.ready_for

    def add(self: Vectors, other: Vectors) -> Vectors:
        """Return the sum, as ``+`` does."""
        return self + other

    def subtract(self: Vectors, other: Vectors) -> Vectors:
        """Return the difference, as ``-`` does."""
        return self - other

    def scale(self: Vectors, factor: Any) -> Vectors:
        """Return a multiple, as ``*`` does."""
        return self * factor

    def scale2D(self, factor: Any) -> Vectors:  # noqa: N802
        """Return the vectors with their transverse coordinates scaled, and the others as stored."""
        return scaled(self, factor, 2)

    @property
    def neg2D(self) -> Vectors:  # noqa: N802
        """The vectors with their transverse part reversed."""
        return scaled(self, -1, 2)

    def equal(self: Vectors, other: Vectors) -> Any:
        """Return where all Cartesian components are equal, as ``==`` does."""
        return self == other

    def not_equal(self: Vectors, other: Vectors) -> Any:
        """Return where any Cartesian component differs, as ``!=`` does."""
        return self != other

    def allclose(
        self, other: Vectors, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
    ) -> Any:
        """Return whether `isclose` holds for all the vectors."""
        return sr.all(comparisons.isclose(self, other, rtol, atol, equal_nan))

    def dot(self, other: Vectors) -> Any:
        """Return the scalar product. In four dimensions, that of a vector with itself is tau2."""
        return algebra.dot(self, other)

    def deltaphi(self, other: Vectors) -> Any:
        """Return the difference in azimuthal angle, between -pi and pi."""
        algebra.require(other, 2, "deltaphi")
        return coordinates.angle_between(coordinates.phi(self), coordinates.phi(other))

    def sum(self: Vectors, axis: int | None = -1, **options: Any) -> Vectors:
        """Return the sum along an axis. This also answers `sr.sum`, and takes its options."""
        values = [sr.sum(part, axis=axis, **options) for part in algebra.components(self)]
        charge = sr.sum(self["charge"], axis=axis, **options) if algebra.is_charged(self) else None
        return algebra.from_components(values, self, charge=charge)

    def count(self, axis: int | None = -1, **options: Any) -> Any:
        """Return the number of vectors along an axis. This also answers `sr.count`."""
        return sr.count(coordinates.phi(self), axis=axis, **options)

    def count_nonzero(self, axis: int | None = -1, **options: Any) -> Any:
        """Return the number of vectors that are not null. This also answers `sr.count_nonzero`."""
        nonzero = functools.reduce(operator.or_, [x != 0 for x in algebra.components(self)])
        return sr.count_nonzero(nonzero, axis=axis, **options)

    def unit(self: Vectors) -> Vectors:
        """Return the multiple whose ``abs`` is 1. A null vector stays null."""
        size = abs(abs(self))
        return scaled(self, 1 / (size + (size == 0)), is_positive=True)

    def rotateZ(self, angle: Any) -> Vectors:  # noqa: N802
        """Return the vectors turned about the z axis."""
        return transforms.rotated_about_z(self, angle)

    def transform2D(self, obj: Mapping[str, Any]) -> Vectors:  # noqa: N802
        """Return the transverse part times a matrix, with entries ``obj["xx"]`` to ``"yy"``."""
        return transforms.transformed(self, obj, 2)

    def to_Vector2D(self) -> Vectors:  # noqa: N802
        """Return the transverse part."""
        return to_dimension(self, 2, {})

    def to_Vector3D(self, **added: Any) -> Vectors:  # noqa: N802
        """Return the spatial part. Give planar vectors a ``z`` (0), ``eta`` or ``theta``."""
        return to_dimension(self, 3, added)

    def to_Vector4D(self, **added: Any) -> Vectors:  # noqa: N802
        """Return Lorentz vectors. Give what they lack, such as ``mass=``, or it is 0."""
        return to_dimension(self, 4, added)

    def like(self, other: Vectors) -> Vectors:
        """Return the vectors in the dimension of others: cut short, or padded with zeros."""
        algebra.require(other, 2, "like")
        return to_dimension(self, dimension(other), {})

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
    to_2D, to_3D, to_4D = to_Vector2D, to_Vector3D, to_Vector4D  # noqa: N815
    __matmul__ = dot

    def __add__(self: Vectors, other: Vectors) -> Vectors:
        values = algebra.pairwise(operator.add, self, other)
        charged = algebra.is_charged(self) and algebra.is_charged(other)
        charge = self["charge"] + other["charge"] if charged else None
        return algebra.from_components(values, self, other, charge=charge)

    def __sub__(self, other: Vectors) -> Vectors:
        return algebra.from_components(algebra.pairwise(operator.sub, self, other), self, other)

    def __mul__(self, factor: Any) -> Vectors:
        return scaled(self, factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Vectors:
        return scaled(self, 1 / divisor)

    def __neg__(self) -> Vectors:
        return scaled(self, -1)

    def __pos__(self) -> Vectors:
        return self

    def __abs__(self) -> Any:
        return coordinates.rho(self)

    def _squared(self) -> Any:
        return coordinates.rho2(self)

    def __pow__(self: Vectors, exponent: Any) -> Any:
        if dimension(exponent):
            return NotImplemented
        # The square of a spacelike vector is negative, which that of its abs is not.
        if isinstance(exponent, sr.Array):
            return sr.where(exponent == 2, self._squared(), abs(self) ** exponent)
        return self._squared() if exponent == 2 else abs(self) ** exponent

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
