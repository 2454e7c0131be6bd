"""Vectors in three dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.namespace import register_behavior
from serrate.physics.vectors import algebra, coordinates, transforms
from serrate.physics.vectors.coordinates import square
from serrate.physics.vectors.planar import Momentum2D, Vector2D
from serrate.physics.vectors.stored import Vectors


@register_behavior("Vector3D")
class Vector3D(Vector2D):
    """Records with transverse coordinates and one of ``z``, ``eta`` and ``theta``."""

    _dimension = 3

    z = property(coordinates.z)
    eta = property(coordinates.eta)
    theta = property(coordinates.theta)
    costheta = property(coordinates.costheta)
    cottheta = property(coordinates.cottheta)
    mag = property(coordinates.mag)
    mag2 = property(coordinates.mag2)

    def cross(self, other: Vectors) -> Vectors:
        """Return the vector product of two vectors of three dimensions."""
        if not algebra.dimension(self) == algebra.dimension(other) == 3:
            raise TypeError(
                "cross needs two vectors of three dimensions\n"
                'Rename the records, as in sr.with_name(array, "Momentum3D").'
            )
        product = algebra.cross(algebra.components(self), algebra.components(other))
        return algebra.from_components(product, self, other)

    def deltaangle(self, other: Vectors) -> Any:
        """Return the angle in space between two vectors, from 0 to pi."""
        algebra.require(other, 3, "deltaangle")
        x, y, z = (f(self) * f(other) for f in (coordinates.x, coordinates.y, coordinates.z))
        cosine = (x + y + z) / coordinates.mag(self) / coordinates.mag(other)
        return np.arccos(np.maximum(-1, np.minimum(1, cosine)))

    def deltaeta(self, other: Vectors) -> Any:
        """Return the difference in pseudorapidity."""
        algebra.require(other, 3, "deltaeta")
        return coordinates.eta(self) - coordinates.eta(other)

    def deltaR(self, other: Vectors) -> Any:  # noqa: N802
        """Return the distance in pseudorapidity and azimuthal angle."""
        return np.sqrt(Vector3D.deltaR2(self, other))

    def deltaR2(self, other: Vectors) -> Any:  # noqa: N802
        """Return the square of `deltaR`."""
        algebra.require(other, 3, "deltaR")
        return square(Vector3D.deltaphi(self, other)) + square(Vector3D.deltaeta(self, other))

    def rotateX(self, angle: Any) -> Vectors:  # noqa: N802
        """Return the vectors turned about the x axis."""
        return transforms.rotated_in_plane(self, 1, 2, angle)

    def rotateY(self, angle: Any) -> Vectors:  # noqa: N802
        """Return the vectors turned about the y axis."""
        return transforms.rotated_in_plane(self, 2, 0, angle)

    def rotate_axis(self, axis: Vectors, angle: Any) -> Vectors:
        """Return the vectors turned about an axis, which need not be of unit length."""
        return transforms.rotated_about(self, axis, angle)

    def to_Vector3D(self) -> Vectors:  # noqa: N802
        """Return the spatial part."""
        return algebra.from_components(algebra.components(self)[:3], self)

    delta_r = deltaR
    delta_r2 = deltaR2
    to_3D = to_Vector3D  # noqa: N815

    def __abs__(self) -> Any:
        return coordinates.mag(self)


@register_behavior("Momentum3D")
class Momentum3D(Vector3D, Momentum2D):
    """Records with a transverse momentum and one of ``eta``, ``pz`` and ``theta``."""

    pz = Vector3D.z
    pseudorapidity = Vector3D.eta
    p = Vector3D.mag
    p2 = Vector3D.mag2
