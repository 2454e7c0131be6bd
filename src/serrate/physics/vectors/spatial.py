"""Vectors in three dimensions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from serrate.namespace import register_behavior
from serrate.physics.vectors import algebra, coordinates, transforms
from serrate.physics.vectors.coordinates import square
from serrate.physics.vectors.planar import Momentum2D, Vector2D
from serrate.physics.vectors.scaling import scaled
from serrate.physics.vectors.stored import Vectors, dimension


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
        if not dimension(self) == dimension(other) == 3:
            raise TypeError(
                "cross needs two vectors of three dimensions\n"
                "Convert them, as in a.to_3D().cross(b.to_3D())."
            )
        return algebra.from_components(algebra.cross(self, other), self, other)

    def deltaangle(self, other: Vectors) -> Any:
        """Return the angle in space between two vectors, from 0 to pi."""
        algebra.require(other, 3, "deltaangle")
        return algebra.angle(self, other)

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
        return transforms.rotated_about_axes(self, "x", [angle])

    def rotateY(self, angle: Any) -> Vectors:  # noqa: N802
        """Return the vectors turned about the y axis."""
        return transforms.rotated_about_axes(self, "y", [angle])

    def rotate_axis(self, axis: Vectors, angle: Any) -> Vectors:
        """Return the vectors turned about an axis, which need not be of unit length."""
        return transforms.rotated_about(self, axis, angle)

    def rotate_euler(self, phi: Any, theta: Any, psi: Any, order: str = "zxz") -> Vectors:
        """Return the vectors turned by Euler angles, with the conventions of ROOT's EulerAngles."""
        return transforms.rotated_by_euler_angles(self, [phi, theta, psi], order)

    def rotate_nautical(self, yaw: Any, pitch: Any, roll: Any) -> Vectors:
        """Return the vectors turned by Tait-Bryan angles, about the z, y and x axes."""
        return transforms.rotated_by_euler_angles(self, [roll, pitch, yaw], "zyx")

    def rotate_quaternion(self, u: Any, i: Any, j: Any, k: Any) -> Vectors:
        """Return the vectors turned by a quaternion, and scaled by its squared length."""
        return transforms.rotated_by_quaternion(self, u, [i, j, k])

    def transform3D(self, obj: Mapping[str, Any]) -> Vectors:  # noqa: N802
        """Return the spatial part times a matrix, with entries ``obj["xx"]`` to ``"zz"``."""
        return transforms.transformed(self, obj, 3)

    def scale3D(self, factor: Any) -> Vectors:  # noqa: N802
        """Return the vectors with their spatial part scaled. A stored mass or energy stays."""
        return scaled(self, factor, 3)

    @property
    def neg3D(self) -> Vectors:  # noqa: N802
        """The vectors with their spatial part reversed."""
        return scaled(self, -1, 3)

    delta_r = deltaR
    delta_r2 = deltaR2

    def _squared(self) -> Any:
        return coordinates.mag2(self)

    def __abs__(self) -> Any:
        return coordinates.mag(self)


@register_behavior("Momentum3D")
class Momentum3D(Vector3D, Momentum2D):
    """Records with a transverse momentum and one of ``eta``, ``pz`` and ``theta``."""

    pz = Vector3D.z
    pseudorapidity = Vector3D.eta
    p = Vector3D.mag
    p2 = Vector3D.mag2
