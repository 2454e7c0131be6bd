"""Sums, products and multiples of vectors of any dimension."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.array.per_record import per_record
from serrate.physics.vectors import coordinates
from serrate.physics.vectors.stored import Vectors, azimuthal, longitudinal, temporal

_CARTESIAN = (coordinates.x, coordinates.y, coordinates.z, coordinates.t)
_POLAR = (coordinates.rho, coordinates.eta, coordinates.phi, coordinates.tau)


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


@per_record
def components(vectors: Vectors) -> list[Any]:
    """Return the Cartesian components, with time last."""
    size = dimension(vectors)
    if size == 4:
        return [coordinates.x(vectors), coordinates.y(vectors), *coordinates.z_and_t(vectors)]
    return [component(vectors) for component in _CARTESIAN[:size]]


def from_components(values: Sequence[Any], *operands: Vectors, charge: Any = None) -> Vectors:
    """Return Cartesian vectors: candidates if there is a charge, or momenta if any operand is."""
    fields = dict(zip("xyzt", values, strict=False))
    name = max(operands, key=lambda operand: operand._is_momentum)._names[len(values) - 2]
    if charge is not None:
        fields["charge"], name = charge, "Candidate"
    if not any(isinstance(value, sr.Array) for value in values):
        return sr.with_name(sr.Record(fields), name)
    return sr.zip(fields, with_name=name, optiontype_outside_record=True)


def is_charged(vectors: Vectors) -> bool:
    """Return whether vectors are candidates that have their charge."""
    return bool(vectors._is_candidate) and "charge" in vectors.fields


def replaced(vectors: Vectors, fields: Mapping[str, Any]) -> Vectors:
    """Return vectors with some of their fields changed."""
    for name, value in fields.items():
        vectors = sr.with_field(vectors, value, name)
    return vectors


def with_components(vectors: Vectors, values: Sequence[Any]) -> Vectors:
    """Return vectors with new components, in Cartesian fields. A stored mass stays as it is."""
    groups = [azimuthal(vectors), longitudinal(vectors)]
    if len(values) == 4 and "t" in temporal(vectors):
        groups.append(temporal(vectors))
    names = ("px", "py", "pz", "energy") if vectors._is_momentum else "xyzt"
    return _stored_as(vectors, groups, dict(zip(names, values[: len(groups) + 1], strict=False)))


def ready_for(vectors: Vectors, name: str) -> Vectors:
    """Return the same vectors, stored so that an assignment to a coordinate takes effect."""
    size = dimension(vectors)
    cartesian = ("px", "py", "pz", "energy") if vectors._is_momentum else tuple("xyzt")
    length, proper = ("pt", "mass") if vectors._is_momentum else ("rho", "tau")
    polar = dict(zip((length, "eta", "phi", proper)[: max(size, 3)], _POLAR, strict=False))
    if size == 2:
        del polar["eta"]
    wanted = polar if name in polar else dict(zip(cartesian[:size], _CARTESIAN, strict=False))
    if name not in wanted or name in vectors.fields:
        return vectors
    try:
        groups = [group(vectors) for group in (azimuthal, longitudinal, temporal)[: size - 1]]
    except ValueError:  # The vectors are still being put together.
        return vectors
    return _stored_as(vectors, groups, {field: get(vectors) for field, get in wanted.items()})


def _stored_as(
    vectors: Vectors, groups: Sequence[Mapping[str, str]], fields: Mapping[str, Any]
) -> Vectors:
    """Return vectors with new fields in the place of some groups of coordinates."""
    old = [field for group in groups for field in group.values()]
    name = getattr(vectors.type, "content", vectors.type).record_name
    plain = functools.reduce(sr.without_field, old, sr.with_name(vectors, None))
    return sr.with_name(replaced(plain, fields), name)


def cross(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    """Return the components of a vector product."""
    (ax, ay, az), (bx, by, bz) = left, right
    return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]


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
            result = sr.with_field(result, _scaled(coordinate, vectors[field], factor), field)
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
