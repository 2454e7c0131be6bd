"""Lorentz vectors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from serrate.namespace import register_behavior
from serrate.physics.vectors import algebra, coordinates, transforms
from serrate.physics.vectors.coordinates import both_zero, square
from serrate.physics.vectors.scaling import scaled
from serrate.physics.vectors.spatial import Momentum3D, Vector3D
from serrate.physics.vectors.stored import Vectors


@register_behavior("Vector4D")
class Vector4D(Vector3D):
    """Records with spatial coordinates and either ``t`` or ``tau``."""

    _dimension = 4

    t = property(coordinates.t)
    t2 = property(coordinates.t2)
    tau = property(coordinates.tau)
    tau2 = property(coordinates.tau2)
    beta = property(coordinates.beta)
    gamma = property(coordinates.gamma)
    rapidity = property(coordinates.rapidity)

    def deltaRapidityPhi(self, other: Vectors) -> Any:  # noqa: N802
        """Return the distance in rapidity and azimuthal angle."""
        return np.sqrt(Vector4D.deltaRapidityPhi2(self, other))

    def deltaRapidityPhi2(self, other: Vectors) -> Any:  # noqa: N802
        """Return the square of `deltaRapidityPhi`."""
        algebra.require(other, 4, "deltaRapidityPhi")
        along = coordinates.rapidity(self) - coordinates.rapidity(other)
        return square(Vector4D.deltaphi(self, other)) + square(along)

    def to_beta3(self) -> Vectors:
        """Return the velocity, as a fraction of that of light."""
        *parts, time = algebra.components(self)
        return algebra.from_components([x / (time + both_zero(x, time)) for x in parts], self)

    def is_timelike(self, tolerance: Any = 0) -> Any:
        """Return where ``tau2`` is above a tolerance."""
        return coordinates.tau2(self) > abs(tolerance)

    def is_spacelike(self, tolerance: Any = 0) -> Any:
        """Return where ``tau2`` is negative, by more than a tolerance."""
        return coordinates.tau2(self) < -abs(tolerance)

    def is_lightlike(self, tolerance: Any = 1e-05) -> Any:
        """Return where ``tau2`` is within a tolerance of zero."""
        return abs(coordinates.tau2(self)) < abs(tolerance)

    def transform4D(self, obj: Mapping[str, Any]) -> Vectors:  # noqa: N802
        """Return the vectors times a matrix, with entries ``obj["xx"]`` to ``"tt"``."""
        return transforms.transformed(self, obj, 4)

    def scale4D(self, factor: Any) -> Vectors:  # noqa: N802
        """Return a multiple, as ``*`` does."""
        return scaled(self, factor)

    @property
    def neg4D(self) -> Vectors:  # noqa: N802
        """The opposite, as ``-`` gives."""
        return scaled(self, -1)

    @property
    def pvec(self) -> Vectors:
        """The spatial part, with the fields ``x``, ``y`` and ``z``."""
        return algebra.from_components(algebra.components(self)[:3], self)

    def boost(self, booster: Vectors) -> Vectors:
        """Return the vectors boosted by a velocity, or by that of a Lorentz vector."""
        return transforms.boosted(self, booster)

    def boostCM_of(self, booster: Vectors) -> Vectors:  # noqa: N802
        """Return the vectors in the frame that moves with a velocity, or with a Lorentz vector."""
        return transforms.boosted(self, booster, -1)

    def boostX(self, beta: Any = None, gamma: Any = None) -> Vectors:  # noqa: N802
        """Return the vectors boosted along the x axis."""
        return transforms.boosted_along(self, 0, beta, gamma)

    def boostY(self, beta: Any = None, gamma: Any = None) -> Vectors:  # noqa: N802
        """Return the vectors boosted along the y axis."""
        return transforms.boosted_along(self, 1, beta, gamma)

    def boostZ(self, beta: Any = None, gamma: Any = None) -> Vectors:  # noqa: N802
        """Return the vectors boosted along the z axis."""
        return transforms.boosted_along(self, 2, beta, gamma)

    boost_p4 = boost_beta3 = boost
    boostCM_of_p4 = boostCM_of_beta3 = boostCM_of  # noqa: N815
    boostvec = property(to_beta3)

    def _squared(self) -> Any:
        return coordinates.tau2(self)

    def __abs__(self) -> Any:
        return coordinates.tau(self)


@register_behavior("Momentum4D")
class Momentum4D(Vector4D, Momentum3D):
    """Records with a momentum and either ``mass`` or ``energy``, such as ``pt, eta, phi, mass``."""

    energy = E = e = Vector4D.t
    energy2 = E2 = e2 = Vector4D.t2
    mass = M = m = Vector4D.tau
    mass2 = M2 = m2 = Vector4D.tau2
    transverse_energy = Et = et = property(coordinates.transverse_energy)
    transverse_energy2 = Et2 = et2 = property(coordinates.transverse_energy2)
    transverse_mass = Mt = mt = property(coordinates.transverse_mass)
    transverse_mass2 = Mt2 = mt2 = property(coordinates.transverse_mass2)
