"""Sums and products of vectors of any dimension."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.array.per_record import per_record
from serrate.physics._values import where
from serrate.physics.vectors import coordinates
from serrate.physics.vectors.coordinates import square
from serrate.physics.vectors.precision import in_float64
from serrate.physics.vectors.stored import Vectors, dimension, temporal

_SPATIAL = (coordinates.x, coordinates.y, coordinates.z)


def require(value: Any, least: int, action: str) -> None:
    """Refuse an argument that is not vectors of at least some dimension."""
    if dimension(value) < least:
        described = getattr(value, "type", type(value).__name__)
        raise TypeError(
            f"{action} needs vectors of {least} or more dimensions, not {described}\n"
            f'Name the records, as in sr.with_name(array, "Momentum{least}D").'
        )


def require_same_dimension(left: Vectors, right: Vectors) -> None:
    """Refuse a second operand that is not vectors of the first one's dimension."""
    require(right, 2, "this operation")
    if dimension(left) != dimension(right):
        raise TypeError(
            f"cannot combine vectors of {dimension(left)} and {dimension(right)} dimensions\n"
            "Give one the dimension of the other, as in a + b.like(a)."
        )


@per_record
def components(vectors: Vectors) -> list[Any]:
    """Return the Cartesian components, with time last."""
    if dimension(vectors) == 4:
        return [coordinates.x(vectors), coordinates.y(vectors), *coordinates.z_and_t(vectors)]
    return spatial_components(vectors)


def spatial_components(vectors: Vectors) -> list[Any]:
    """Return the Cartesian components other than time."""
    return [component(vectors) for component in _SPATIAL[: dimension(vectors)]]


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


def pairwise(function: Callable[[Any, Any], Any], left: Vectors, right: Vectors) -> list[Any]:
    """Apply a function to each Cartesian component of two vectors of one dimension.

    A component depends on one operand alone. So where the operands are combinations of the same
    objects, it is computed once for each object rather than once for each combination.
    """
    require_same_dimension(left, right)
    return [function(*pair) for pair in zip(components(left), components(right), strict=True)]


def inner(left: Sequence[Any], right: Sequence[Any]) -> Any:
    """Return the sum of the products of some components."""
    return functools.reduce(operator.add, map(operator.mul, left, right))


def outer(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    """Return the components of a vector product, given those of its factors."""
    (ax, ay, az), (bx, by, bz) = left, right
    return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]


@in_float64
def cross(left: Vectors, right: Vectors) -> list[Any]:
    """Return the components of a vector product."""
    return outer(spatial_components(left), spatial_components(right))


@in_float64
def angle(left: Vectors, right: Vectors) -> Any:
    """Return the angle in space. Its cosine alone cannot tell small angles apart."""
    a, b = spatial_components(left), spatial_components(right)
    normal = outer(a, b)
    # Adding zero clears the sign of -0.0, which would put a null vector at an angle of pi.
    return np.arctan2(np.sqrt(inner(normal, normal)), inner(a, b) + 0)


@in_float64
def dot(left: Vectors, right: Vectors) -> Any:
    """Return the scalar product, which in four dimensions has the signature (-, -, -, +)."""
    require_same_dimension(left, right)
    a, b = components(left), components(right)
    if len(a) < 4:
        return inner(a, b)
    plain = a[3] * b[3] - inner(a[:3], b[:3])
    if "t" in temporal(left) or "t" in temporal(right):
        return plain
    # For fast particles that fly together, the plain formula cancels. With their masses at hand,
    # it is (E E' - p p') + p p' (1 - cos), and each of those two terms is a sum of squares.
    p, q = (np.sqrt(inner(parts[:3], parts[:3])) for parts in (a, b))
    energies = a[3] * b[3]
    is_usable = (energies > 0) & (p * q > 0)
    masses = coordinates.tau2(left) * square(b[3]) + coordinates.tau2(right) * square(p)
    apart = [mine * q - theirs * p for mine, theirs in zip(a[:3], b[:3], strict=True)]
    exact = masses / (abs(energies) + p * q + ~is_usable)
    exact = exact + inner(apart, apart) / (2 * p * q + ~is_usable)
    return where(is_usable, exact, plain)
