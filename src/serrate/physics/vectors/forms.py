"""Changing the fields that hold a vector's coordinates, while its name and other fields stay."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import serrate.namespace as sr
from serrate.physics.vectors import coordinates
from serrate.physics.vectors.stored import (
    COORDINATES,
    ENERGY_SIGN,
    Vectors,
    dimension,
    energy_sign,
    held,
    is_own_name,
    item_type,
    usual_name,
)

FIRST_DIMENSION = {
    **dict.fromkeys(["x", "y", "rho", "phi"], 2),
    **dict.fromkeys(["z", "eta", "theta"], 3),
    **dict.fromkeys(["t", "tau"], 4),
}
"""The least dimension in which vectors have each coordinate."""

_CARTESIAN = ("x", "y", "z", "t")
_POLAR = ("rho", "eta", "phi", "tau")


def stored_as(vectors: Vectors, fields: Mapping[str, Any], size: int | None = None) -> Vectors:
    """Return vectors with new fields for all their coordinates, or for the first few dimensions."""
    everything = held(vectors)
    kept = {*fields, *everything.values()} - (set(held(vectors, size).values()) - set(fields))
    dropped = [x for x in (*everything.values(), *_repeats(vectors)) if x not in kept]
    has_mass = any(COORDINATES.get(field) == "tau" for field in kept)
    if "tau" in everything and not has_mass and energy_sign(vectors) is not None:
        # In a union, only a field that all the records have can be removed.
        vectors = sr.with_field(vectors, energy_sign(vectors), ENERGY_SIGN)
        dropped.append(ENERGY_SIGN)
    name = item_type(vectors).record_name
    plain = sr.with_name(vectors, None)  # Named, they would prepare for each assignment.
    for field, value in fields.items():
        plain = sr.with_field(plain, value, field)
    for field in dropped:
        plain = sr.without_field(plain, field)
    return sr.with_name(plain, name)


def _repeats(vectors: Vectors) -> list[str]:
    """Return the fields that repeat the coordinates, such as an ``energy`` beside a ``mass``.

    After a change they would be out of date, and would hide the attributes of their names.
    """
    stored, derived = held(vectors).values(), getattr(vectors, "_derived_fields", ())
    own = [x for x in vectors.fields if x not in stored and is_own_name(vectors, x)]
    repeats = [x for x in own if FIRST_DIMENSION[COORDINATES[x]] <= dimension(vectors)]
    return repeats + [x for x in derived if x in vectors.fields]


def with_components(vectors: Vectors, values: Sequence[Any]) -> Vectors:
    """Return vectors with their first few components replaced, in Cartesian fields."""
    old = held(vectors, len(values))
    names = [old.get(x) or usual_name(vectors, x) for x in _CARTESIAN[: len(values)]]
    return stored_as(vectors, dict(zip(names, values, strict=True)), len(values))


def ready_for(vectors: Vectors, name: str) -> Vectors:
    """Return the same vectors, stored so that an assignment to a coordinate takes effect."""
    coordinate, size = COORDINATES.get(name), dimension(vectors)
    if coordinate is None or FIRST_DIMENSION[coordinate] > size:
        return vectors
    # A position has no energy, a jet's rho is the pileup density, and a vertex has its own x.
    is_alias = vectors._is_momentum and name != "rho" and name not in vectors.fields
    if not (is_own_name(vectors, name) or is_alias):
        return vectors
    try:
        fields = held(vectors)
    except ValueError:  # The vectors are still being put together.
        return vectors
    if fields.get(coordinate) == name:
        return functools.reduce(sr.without_field, _repeats(vectors), vectors)
    if coordinate not in fields:
        fields = {x: usual_name(vectors, x) for x in _form_with(coordinate, fields, size)}
    fields[coordinate] = name
    return stored_as(vectors, {new: coordinates.BY_NAME[x](vectors) for x, new in fields.items()})


def _form_with(coordinate: str, old: Mapping[str, str], size: int) -> list[str]:
    """Return the coordinates that vectors must store for one of them to be set."""
    if coordinate == "tau" and "z" in old:  # Along the beam, pt and eta could not hold the z.
        return [x for x in old if x != "t"] + ["tau"]
    form = _CARTESIAN if coordinate in _CARTESIAN else _POLAR
    names = ["theta" if (x, coordinate) == ("eta", "theta") else x for x in form]
    return [x for x in names if FIRST_DIMENSION[x] <= size]
