"""Which fields of a record hold its coordinates.

A record may have more candidates than it needs: a secondary vertex has a position ``x, y, z``
beside its ``pt, eta, phi, mass``. So in a momentum, momentum names come before the generic ones,
and the other coordinates follow the form, polar or Cartesian, of the transverse pair.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from serrate.algorithms.structure.fields import map_records
from serrate.array.array import wrap
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.layouts.types import RecordType, Type, UnionType

Vectors: TypeAlias = Any
"""An array of vector records at any depth, or one such record."""

COORDINATES = {
    **{name: name for name in ("x", "y", "rho", "phi", "z", "eta", "theta", "t", "tau")},
    "px": "x",
    "py": "y",
    "pt": "rho",
    "pz": "z",
    **dict.fromkeys(["energy", "E", "e"], "t"),
    **dict.fromkeys(["mass", "M", "m"], "tau"),
}
"""The coordinate that a field of each name can hold."""

MOMENTUM_NAMES = {"x": "px", "y": "py", "rho": "pt", "z": "pz", "t": "energy", "tau": "mass"}
"""What momenta usually call the coordinates that have a generic name too."""

ENERGY_SIGN = "energy_sign"
"""A mass does not tell the sign of the energy, so a multiple that may be negative has this field.

Storing the energy instead would round a light particle's mass away.
"""

_GENERIC_PAIRS = (("x", "y"), ("rho", "phi"))
_MOMENTUM_PAIRS = (("pt", "phi"), ("px", "py"), ("px", "y"), ("x", "py"))
_MASS, _ENERGY = ("mass", "M", "m"), ("energy", "E", "e")


def dimension(value: Any) -> int:
    """Return the dimension of some vectors, or 0 for anything else."""
    return getattr(value, "_dimension", 0)


def azimuthal(vectors: Vectors) -> dict[str, str]:
    """Return the fields that hold ``x`` and ``y``, or else ``rho`` and ``phi``."""
    fields = set(vectors.fields)
    generic = [pair for pair in _GENERIC_PAIRS if fields.issuperset(pair)]
    momentum = [pair for pair in _MOMENTUM_PAIRS if fields.issuperset(pair)]
    for pair in momentum + generic if generic and vectors._is_momentum else generic + momentum:
        return {COORDINATES[field]: field for field in pair}
    raise _incomplete(vectors, "transverse coordinates", "pt and phi, px and py, or x and y")


def longitudinal(vectors: Vectors) -> dict[str, str]:
    """Return the field that holds one of ``z``, ``eta`` and ``theta``."""
    polar, cartesian = ("eta", "theta"), ("pz", "z")
    names = polar + cartesian if "phi" in azimuthal(vectors) else cartesian + polar
    return _first(vectors, names, "longitudinal coordinate")


def temporal(vectors: Vectors) -> dict[str, str]:
    """Return the field that holds ``t``, the energy, or else ``tau``, the mass."""
    pair = azimuthal(vectors)
    if "phi" in pair:
        names = (*_MASS, *_ENERGY, "t", "tau")
    elif pair["x"] == "px":
        names = (*_ENERGY, *_MASS, "t", "tau")
    else:
        names = (*_ENERGY, "t", *_MASS, "tau")
    return _first(vectors, names, "mass or energy")


def held(vectors: Vectors, size: int | None = None) -> dict[str, str]:
    """Return the field of each stored coordinate, or of those in the first few dimensions."""
    groups = (azimuthal, longitudinal, temporal)[: (size or dimension(vectors)) - 1]
    return {name: field for group in groups for name, field in group(vectors).items()}


def usual_name(vectors: Vectors, coordinate: str) -> str:
    """Return the field in which vectors of this kind are given a coordinate."""
    return MOMENTUM_NAMES.get(coordinate, coordinate) if vectors._is_momentum else coordinate


def is_own_name(vectors: Vectors, field: str) -> bool:
    """Return whether a field's name can mean nothing but a coordinate in these vectors.

    A momentum's ``x`` may be a position, and the ``energy`` of a position is not its time.
    """
    if field not in COORDINATES:
        return False
    is_generic = COORDINATES[field] == field
    return field not in MOMENTUM_NAMES if vectors._is_momentum else is_generic


def energy_sign(vectors: Vectors) -> Any:
    """Return the field `ENERGY_SIGN`, or None. In a union, it is 1 for the records without it."""
    if ENERGY_SIGN in vectors.fields:
        return vectors[ENERGY_SIGN]
    items = item_type(vectors)
    if not isinstance(items, UnionType) or not any(ENERGY_SIGN in x.fields for x in items.children):
        return None
    return wrap(map_records(vectors._layout, _sign_or_ones), vectors._is_item)


def _sign_or_ones(records: Record) -> Layout:
    if ENERGY_SIGN in records:
        return records.field(ENERGY_SIGN)
    return Leaf(records.xp, records.xp.full(records.length, np.int8(1)))


def item_type(value: Any) -> Type:
    """Return the type that lies under all of an array's lists and options."""
    items: Type = getattr(value.type, "content", value.type)
    while len(items.children) == 1 and not isinstance(items, RecordType):
        (items,) = items.children
    return items


def _first(vectors: Vectors, names: Iterable[str], what: str) -> dict[str, str]:
    fields = vectors.fields
    found = [name for name in names if name in fields]
    if not found:
        raise _incomplete(vectors, what, f"one of {', '.join(names)}")
    if len(found) > 1 and not vectors._is_momentum:
        found.sort(key=lambda name: not is_own_name(vectors, name))
    return {COORDINATES[found[0]]: found[0]}


def _incomplete(vectors: Vectors, what: str, remedy: str) -> ValueError:
    return ValueError(
        f"vectors with the fields {', '.join(vectors.fields)} have no {what}\nAdd {remedy}."
    )
