"""Multiples of vectors, in the coordinates that they store and with their other fields."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from serrate.physics._values import as_value, converted, is_array, where
from serrate.physics.vectors.forms import stored_as
from serrate.physics.vectors.precision import in_float64
from serrate.physics.vectors.stored import (
    ENERGY_SIGN,
    Vectors,
    dimension,
    energy_sign,
    held,
)


def scaled(
    vectors: Vectors, factor: Any, size: int | None = None, *, is_positive: bool = False
) -> Vectors:
    """Return vectors with all their coordinates scaled, or those of the first few dimensions.

    ``is_positive`` promises that an array of factors reverses no vector.
    """
    if dimension(factor):
        raise TypeError("cannot multiply two vectors\nUse dot, or cross in three dimensions.")
    factor = factor if isinstance(factor, np.generic) else as_value(factor)
    reverses = False if is_positive else factor < 0
    stored = held(vectors, size)
    fields = {field: _scaled(x, vectors[field], factor, reverses) for x, field in stored.items()}
    if "tau" in stored and (is_array(reverses) or reverses):
        sign, old = 1 - 2 * converted(reverses, np.int8), energy_sign(vectors)
        fields[ENERGY_SIGN] = sign if old is None else old * sign
    return stored_as(vectors, fields, size)


def _scaled(coordinate: str, value: Any, factor: Any, reverses: Any) -> Any:
    if coordinate in ("rho", "tau"):
        return value * abs(factor)
    if coordinate not in _OPPOSITES:
        return value * factor
    if not is_array(reverses) and not reverses:
        return value
    return where(reverses, _OPPOSITES[coordinate](value), value)


@in_float64
def _opposite_phi(phi: Any) -> Any:
    return phi - np.copysign(math.pi, phi)


@in_float64
def _opposite_theta(theta: Any) -> Any:
    return abs(math.pi - theta)


_OPPOSITES: dict[str, Callable[[Any], Any]] = {
    "phi": _opposite_phi,
    "theta": _opposite_theta,
    "eta": np.negative,
}
