"""Which fields of a record hold its coordinates.

A record may have more candidates than it needs: a secondary vertex has a position ``x, y, z``
beside its ``pt, eta, phi, mass``. So momentum names come before the generic ones, and the other
coordinates follow the form, polar or Cartesian, of the transverse pair.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

Vectors: TypeAlias = Any
"""An array of vector records at any depth, or one such record."""

_AZIMUTHAL: tuple[Mapping[str, str], ...] = (
    {"rho": "pt", "phi": "phi"},
    {"x": "px", "y": "py"},
    {"x": "px", "y": "y"},
    {"x": "x", "y": "py"},
    {"x": "x", "y": "y"},
    {"rho": "rho", "phi": "phi"},
)
_MASS = dict.fromkeys(["mass", "M", "m"], "tau")
_ENERGY = dict.fromkeys(["energy", "E", "e", "t"], "t")


def azimuthal(vectors: Vectors) -> Mapping[str, str]:
    """Return the fields that hold ``x`` and ``y``, or else ``rho`` and ``phi``."""
    fields = set(vectors.fields)
    for pair in _AZIMUTHAL:
        if fields.issuperset(pair.values()):
            return pair
    raise _incomplete(vectors, "transverse coordinates", "pt and phi, px and py, or x and y")


def longitudinal(vectors: Vectors) -> Mapping[str, str]:
    """Return the field that holds one of ``z``, ``eta`` and ``theta``."""
    polar, cartesian = {"eta": "eta", "theta": "theta"}, {"pz": "z", "z": "z"}
    candidates = polar | cartesian if _is_polar(vectors) else cartesian | polar
    return _first(vectors, candidates, "longitudinal coordinate")


def temporal(vectors: Vectors) -> Mapping[str, str]:
    """Return the field that holds ``t``, the energy, or else ``tau``, the mass."""
    candidates = _MASS | _ENERGY if _is_polar(vectors) else _ENERGY | _MASS
    return _first(vectors, candidates | {"tau": "tau"}, "mass or energy")


def _is_polar(vectors: Vectors) -> bool:
    return "phi" in azimuthal(vectors)


def _first(vectors: Vectors, candidates: Mapping[str, str], what: str) -> Mapping[str, str]:
    fields = vectors.fields
    for field, coordinate in candidates.items():
        if field in fields:
            return {coordinate: field}
    raise _incomplete(vectors, what, f"one of {', '.join(candidates)}")


def _incomplete(vectors: Vectors, what: str, remedy: str) -> ValueError:
    return ValueError(
        f"vectors with the fields {', '.join(vectors.fields)} have no {what}\nAdd {remedy}."
    )
