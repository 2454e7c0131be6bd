"""Rotations, boosts and matrices. Each keeps the vectors' name and their other fields."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from serrate.physics.vectors import algebra, coordinates
from serrate.physics.vectors.algebra import inner, outer, spatial_components
from serrate.physics.vectors.forms import stored_as, with_components
from serrate.physics.vectors.precision import in_float64
from serrate.physics.vectors.stored import Vectors, azimuthal, dimension, temporal

_PLANES = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}
"""For each axis, the component that turns, and the one that it turns towards."""

_EULER_ORDERS = ["".join(x) for x in itertools.product("xyz", repeat=3) if x[0] != x[1] != x[2]]


def rotated_about_z(vectors: Vectors, angle: Any) -> Vectors:
    """Return vectors turned anticlockwise in the transverse plane."""
    held = azimuthal(vectors)
    if "phi" not in held:
        return with_components(vectors, _turned(vectors, 2, (_PLANES["z"],), (angle,)))
    fields = {held["rho"]: coordinates.rho(vectors), "phi": _sum_of_angles(vectors["phi"], angle)}
    return stored_as(vectors, fields, 2)


@in_float64
def _sum_of_angles(first: Any, second: Any) -> Any:
    return coordinates.angle_between(first, -second)


def rotated_about_axes(
    vectors: Vectors, axes: str, angles: Sequence[Any], sign: int = 1
) -> Vectors:
    """Return vectors turned anticlockwise about each of some Cartesian axes in turn, or back."""
    planes = tuple(_PLANES[axis] for axis in axes)
    return with_components(vectors, _turned(vectors, 3, planes, tuple(angles), sign))


def rotated_by_euler_angles(vectors: Vectors, angles: Sequence[Any], order: str) -> Vectors:
    """Return vectors turned clockwise by three angles, the first about the order's last axis."""
    if not isinstance(order, str) or order.lower() not in _EULER_ORDERS:
        raise ValueError(
            f"there are no Euler angles in the order {order!r}\n"
            f"Pass one of {', '.join(_EULER_ORDERS)}."
        )
    return rotated_about_axes(vectors, order.lower()[::-1], angles, -1)


@in_float64
def _turned(
    vectors: Vectors,
    size: int,
    planes: Sequence[tuple[int, int]],
    angles: Sequence[Any],
    sign: int = 1,
) -> list[Any]:
    parts = [get(vectors) for get in (coordinates.x, coordinates.y, coordinates.z)[:size]]
    for (first, second), angle in zip(planes, angles, strict=True):
        cos, sin, a, b = np.cos(angle), sign * np.sin(angle), parts[first], parts[second]
        parts[first], parts[second] = cos * a - sin * b, sin * a + cos * b
    return parts


def rotated_about(vectors: Vectors, axis: Vectors, angle: Any) -> Vectors:
    """Return vectors turned about an axis."""
    algebra.require(axis, 3, "rotate_axis")
    return with_components(vectors, _about_an_axis(vectors, axis, angle))


@in_float64
def _about_an_axis(vectors: Vectors, axis: Vectors, angle: Any) -> list[Any]:
    scale = np.sin(angle / 2) / coordinates.mag(axis)
    imaginary = tuple(part * scale for part in spatial_components(axis))
    return _by_a_quaternion(vectors, np.cos(angle / 2), imaginary)


def rotated_by_quaternion(vectors: Vectors, real: Any, imaginary: Sequence[Any]) -> Vectors:
    """Return ``q v q*`` for a quaternion ``q``."""
    return with_components(vectors, _by_a_quaternion(vectors, real, tuple(imaginary)))


@in_float64
def _by_a_quaternion(vectors: Vectors, real: Any, imaginary: Sequence[Any]) -> list[Any]:
    parts = spatial_components(vectors)
    own, along = real * real - inner(imaginary, imaginary), 2 * inner(imaginary, parts)
    terms = zip(parts, imaginary, outer(imaginary, parts), strict=True)
    return [own * part + along * axis + 2 * real * across for part, axis, across in terms]


def transformed(vectors: Vectors, matrix: Mapping[str, Any], size: int) -> Vectors:
    """Return vectors with their first few components multiplied by a matrix."""
    axes = "xyzt"[:size]
    try:
        rows = tuple(tuple(matrix[row + column] for column in axes) for row in axes)
    except (LookupError, TypeError):
        names = ", ".join(map("".join, itertools.product(axes, repeat=2)))
        raise TypeError(
            f"the matrix lacks entries for {size} dimensions\nPass a dict or records with {names}."
        ) from None
    return with_components(vectors, _times_a_matrix(vectors, rows))


@in_float64
def _times_a_matrix(vectors: Vectors, rows: Sequence[Sequence[Any]]) -> list[Any]:
    parts = [coordinates.BY_NAME[axis](vectors) for axis in "xyzt"[: len(rows)]]
    return [inner(row, parts) for row in rows]


def boosted(vectors: Vectors, booster: Vectors, sign: int = 1) -> Vectors:
    """Return vectors boosted by a velocity, or by that of a Lorentz vector; or against it."""
    algebra.require(booster, 3, "a boost")
    return _with_boosted(vectors, _by_a_booster(vectors, booster, sign))


@in_float64
def _by_a_booster(vectors: Vectors, booster: Vectors, sign: int) -> list[Any]:
    if dimension(booster) == 4:
        # Unlike 1 - beta**2, the mass of a fast particle has not lost its digits.
        time, mass = coordinates.t(booster), np.sqrt(coordinates.tau2(booster))
        scale, gamma = np.sign(time) / mass, abs(time) / mass
    else:
        scale = gamma = 1 / np.sqrt(1 - coordinates.mag2(booster))
    return _boosted(vectors, [sign * scale * part for part in spatial_components(booster)], gamma)


def boosted_along(vectors: Vectors, axis: int, beta: Any, gamma: Any) -> Vectors:
    """Return vectors boosted along a Cartesian axis. A negative ``gamma`` boosts backwards."""
    if (beta is None) == (gamma is None):
        raise TypeError("a boost along an axis needs one speed\nPass either beta or gamma.")
    return _with_boosted(vectors, _along_an_axis(vectors, axis, beta, gamma))


@in_float64
def _along_an_axis(vectors: Vectors, axis: int, beta: Any, gamma: Any) -> list[Any]:
    if gamma is None:
        gamma = 1 / np.sqrt((1 - beta) * (1 + beta))
        speed = beta * gamma
    else:
        speed, gamma = np.copysign(np.sqrt((gamma - 1) * (gamma + 1)), gamma), abs(gamma)
    return _boosted(vectors, [speed if k == axis else 0 for k in range(3)], gamma)


def _boosted(vectors: Vectors, gamma_beta: Sequence[Any], gamma: Any) -> list[Any]:
    *parts, time = algebra.components(vectors)
    along = inner(gamma_beta, parts)
    shift = along / (gamma + 1) + time
    moved = [part + speed * shift for part, speed in zip(parts, gamma_beta, strict=True)]
    return [*moved, gamma * time + along]


def _with_boosted(vectors: Vectors, parts: Sequence[Any]) -> Vectors:
    """A boost does not change a mass, so one that is stored stays as it is."""
    return with_components(vectors, parts if "t" in temporal(vectors) else parts[:3])
