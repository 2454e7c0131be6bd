"""Sums, products and multiples of vectors of any dimension."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from serrate.operations.records.with_field import with_field
from serrate.operations.records.zip import zip as zip_fields
from serrate.physics.vectors import coordinates
from serrate.physics.vectors.stored import Vectors, azimuthal, longitudinal, temporal

_CARTESIAN = (coordinates.x, coordinates.y, coordinates.z, coordinates.t)


def dimension(value: Any) -> int:
    """Return the dimension of some vectors, or 0 for anything else."""
    return getattr(value, "_dimension", 0)


def require(value: Any, least: int, action: str) -> None:
    """Refuse an argument that is not vectors of at least some dimension."""
    if dimension(value) < least:
        described = getattr(value, "type", type(value).__name__)
        raise TypeError(
            f"{action} needs vectors of {least} or more dimensions, not {described}\n"
            f'Name the records, as in sr.with_name(array, "Momentum{least}D").'
        )


def components(vectors: Vectors) -> list[Any]:
    """Return the Cartesian components, with time last."""
    return [component(vectors) for component in _CARTESIAN[: dimension(vectors)]]


def from_components(values: Sequence[Any], *operands: Vectors) -> Vectors:
    """Return Cartesian vectors, which are momenta if any operand is."""
    is_momentum = any(operand._is_momentum for operand in operands)
    return zip_fields(
        dict(zip("xyzt", values, strict=False)),
        with_name=f"{'Momentum' if is_momentum else 'Vector'}{len(values)}D",
        optiontype_outside_record=True,
    )


def pairwise(function: Callable[[Any, Any], Any], left: Vectors, right: Vectors) -> list[Any]:
    """Apply a function to each Cartesian component of two vectors of one dimension.

    A component depends on one operand alone. So where the operands are combinations of the same
    objects, it is computed once for each object rather than once for each combination.
    """
    require(right, 2, "this operation")
    if dimension(left) != dimension(right):
        raise TypeError(
            f"cannot combine vectors of {dimension(left)} and {dimension(right)} dimensions\n"
            'Give both one name, as in sr.with_name(array, "Momentum2D").'
        )
    return [function(*pair) for pair in zip(components(left), components(right), strict=True)]


def dot(left: Vectors, right: Vectors) -> Any:
    """Return the scalar product, which in four dimensions has the signature (-, -, -, +)."""
    products = pairwise(operator.mul, left, right)
    spatial = functools.reduce(operator.add, products[:3])
    return products[3] - spatial if len(products) == 4 else spatial


def scaled(vectors: Vectors, factor: Any) -> Vectors:
    """Return a multiple of some vectors, in the same coordinates and with their other fields."""
    result = vectors
    for group in (azimuthal, longitudinal, temporal)[: dimension(vectors) - 1]:
        for coordinate, field in group(vectors).items():
            result = with_field(result, _scaled(coordinate, vectors[field], factor), field)
    return result


def _scaled(coordinate: str, value: Any, factor: Any) -> Any:
    match coordinate:
        case "rho" | "tau":
            return value * abs(factor)
        case "phi":
            return coordinates.wrapped(value + _turn(factor))
        case "theta":
            return abs(value - _turn(factor))
        case "eta":
            return value * _sign(factor)
    return value * factor


def _turn(factor: Any) -> Any:
    """Return the angle by which a factor turns a vector: pi if it is negative."""
    return (1 - _sign(factor)) * (math.pi / 2)


def _sign(factor: Any) -> Any:
    # A Python number must stay one: a NumPy scalar would widen float32.
    return np.sign(factor).item() if type(factor) in (int, float) else np.sign(factor)
