"""Rotations and boosts. Each keeps the vectors' name and their other fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.physics.vectors import algebra, coordinates
from serrate.physics.vectors.stored import Vectors, azimuthal


def rotated_about_z(vectors: Vectors, angle: Any) -> Vectors:
    """Return vectors turned anticlockwise in the transverse plane."""
    held = azimuthal(vectors)
    if "phi" in held:
        return algebra.replaced(vectors, {"phi": coordinates.wrapped(vectors["phi"] + angle)})
    x, y = _turned(coordinates.x(vectors), coordinates.y(vectors), angle)
    return algebra.replaced(vectors, {held["x"]: x, held["y"]: y})


def rotated_in_plane(vectors: Vectors, first: int, second: int, angle: Any) -> Vectors:
    """Return vectors turned from one Cartesian axis towards another."""
    parts = algebra.components(vectors)[:3]
    parts[first], parts[second] = _turned(parts[first], parts[second], angle)
    return algebra.with_components(vectors, parts)


def rotated_about(vectors: Vectors, axis: Vectors, angle: Any) -> Vectors:
    """Return vectors turned about an axis, by Rodrigues' formula."""
    algebra.require(axis, 3, "rotate_axis")
    unit = [part / coordinates.mag(axis) for part in algebra.components(axis)[:3]]
    parts = algebra.components(vectors)[:3]
    cos, sin = _cos_and_sin(angle)
    along = _dot(unit, parts) * (1 - cos)
    terms = zip(parts, algebra.cross(unit, parts), unit, strict=True)
    return algebra.with_components(vectors, [v * cos + w * sin + u * along for v, w, u in terms])


def boosted(vectors: Vectors, booster: Vectors, sign: int = 1) -> Vectors:
    """Return vectors boosted by a velocity, or by that of a Lorentz vector; or against it."""
    algebra.require(booster, 3, "a boost")
    direction = [sign * part for part in algebra.components(booster)[:3]]
    if algebra.dimension(booster) == 4:
        # Unlike 1 - beta**2, the mass of a fast particle has not lost its digits.
        scale = 1 / coordinates.tau(booster)
        gamma = coordinates.t(booster) * scale
    else:
        scale = gamma = 1 / np.sqrt(1 - coordinates.mag2(booster))
    return _boosted(vectors, [part * scale for part in direction], gamma)


def boosted_along(vectors: Vectors, axis: int, beta: Any, gamma: Any) -> Vectors:
    """Return vectors boosted along a Cartesian axis. A negative ``gamma`` boosts backwards."""
    if (beta is None) == (gamma is None):
        raise TypeError("a boost along an axis needs one speed\nPass either beta or gamma.")
    if gamma is None:
        gamma = (1 - beta * beta) ** -0.5
        speed = beta * gamma
    else:
        speed, gamma = gamma * (1 - 1 / (gamma * gamma)) ** 0.5, abs(gamma)
    return _boosted(vectors, [speed if k == axis else 0 for k in range(3)], gamma)


def _boosted(vectors: Vectors, gamma_beta: Sequence[Any], gamma: Any) -> Vectors:
    *parts, time = algebra.components(vectors)
    along = _dot(gamma_beta, parts)
    shift = along / (gamma + 1) + time
    moved = [part + speed * shift for part, speed in zip(parts, gamma_beta, strict=True)]
    return algebra.with_components(vectors, [*moved, gamma * time + along])


def _dot(left: Sequence[Any], right: Sequence[Any]) -> Any:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2]


def _turned(first: Any, second: Any, angle: Any) -> tuple[Any, Any]:
    cos, sin = _cos_and_sin(angle)
    return cos * first - sin * second, sin * first + cos * second


def _cos_and_sin(angle: Any) -> tuple[Any, Any]:
    cos, sin = np.cos(angle), np.sin(angle)
    # A Python number must stay one: a NumPy scalar would widen float32.
    return (cos.item(), sin.item()) if type(angle) in (int, float) else (cos, sin)
