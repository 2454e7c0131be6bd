"""Vectors in three dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.array.behaviors import register_behavior
from serrate.physics.vectors import algebra, coordinates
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
        (ax, ay, az), (bx, by, bz) = algebra.components(self), algebra.components(other)
        product = [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]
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

    def __abs__(self) -> Any:
        return coordinates.mag(self)


@register_behavior("Momentum3D")
class Momentum3D(Vector3D, Momentum2D):
    """Records with a transverse momentum and one of ``eta``, ``pz`` and ``theta``."""

    pz = Vector3D.z
    pseudorapidity = Vector3D.eta
    p = Vector3D.mag
    p2 = Vector3D.mag2
