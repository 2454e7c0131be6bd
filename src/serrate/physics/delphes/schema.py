"""The ``"delphes"`` schema: the members of Delphes's split branches as collections.

Whoever runs Delphes chooses the names of its branches, so a collection's members say what it is.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.io import Group
from serrate.physics._schemas import owner, with_fields
from serrate.physics.vectors import LorentzVector

# Delphes stores everything in lists, even what an event has one of. Rho is not among these, since
# it has an item for each range of eta.
_ONE_AN_EVENT = ("Event", "EventLHEF", "HepMCEvent", "LHCOEvent", "MissingET", "ScalarHT")
_MASSLESS = "MasslessParticle"
_ANGLES = {"eta": "Eta", "phi": "Phi"}
# The first row whose members a collection has gives its records' name and their coordinates.
_VECTORS = (
    ("PtEtaPhiMLorentzVector", {"pt": "PT", **_ANGLES, "mass": "Mass"}),
    (_MASSLESS, {"pt": "PT", **_ANGLES}),
    (_MASSLESS, {"PT": "ET", "pt": "ET", **_ANGLES}),
    ("SphericalThreeVector", {"pt": "MET", **_ANGLES}),
    ("LorentzVector", {"x": "X", "y": "Y", "z": "Z", "t": "T"}),
)


def fits(columns: Mapping[str, Any]) -> bool:
    """Return whether there is a branch of TObjects with Delphes's kind of counter."""
    return any(
        column.endswith("_size") and f"{column.removesuffix('_size')}.fUniqueID" in columns
        for column in columns
    )


def arrange(columns: Mapping[str, Any]) -> dict[str, str | Group]:
    """Group the members: ``Jet.Tau[5]`` is ``Jet.Tau_5``, and ``Jet_size`` counts ``Jet``."""
    members: dict[str, dict[str, str]] = {}
    for column in _without_second_branches(columns):
        name, _, member = column.partition(".")
        if member:
            members.setdefault(name, {})[member.replace("[", "_").replace("]", "")] = column
    others: dict[str, str | Group] = {}
    for column in (column for column in columns if "." not in column and column not in members):
        if (prefix := owner(column, members)) is None:
            others[column] = column
        elif column != f"{prefix}_size":
            members[prefix][column[len(prefix) + 1 :]] = column
    return {name: _group(name, fields, columns) for name, fields in members.items()} | others


def _without_second_branches(columns: Collection[str]) -> list[str]:
    """Leave out jets that were written under a name that an earlier branch has.

    Only the first branch of a name is read, but the members that it lacks still show, after its
    counter. So do members that only a later file has, but those do not turn particles into jets.
    """
    order = {column: k for k, column in enumerate(columns)}

    def is_late(name: str, column: str) -> bool:
        return order.get(column, -1) > order.get(f"{name}_size", len(order))

    def is_second(name: str, column: str) -> bool:
        return is_late(name, column) and is_late(name, f"{name}.Constituents")

    return [column for column in columns if not is_second(column.partition(".")[0], column)]


def _group(name: str, fields: Mapping[str, str], columns: Collection[str]) -> Group:
    counter = f"{name}_size" if f"{name}_size" in columns else None
    for record_name, coordinates in _VECTORS:
        if all(member in fields for member in coordinates.values()):
            # As a field, E would hide the energy that agrees with the other coordinates.
            kept = {member: column for member, column in fields.items() if member != "E"}
            return Group(
                kept | {k: fields[x] for k, x in coordinates.items()}, counter, record_name
            )
    return Group(fields, counter)


def finish(events: Any) -> Any:
    """Complete the vectors, and take what an event has one of out of its list."""
    for name, type in events.type.content.contents.items():
        if not type.fields:
            continue
        objects = events[name]
        members = _record_type(type).contents.items()
        stored = [member for member, x in members if _is_lorentz_vector(x)]
        added = {member: _lorentz_vector(objects[member]) for member in stored}
        if type.record_name == _MASSLESS and "mass" not in type.fields:
            added["mass"] = np.float32(0)
        objects = with_fields(objects, added)
        is_wrapped = name in _ONE_AN_EVENT and objects.ndim > 1
        events = sr.with_field(events, objects[:, 0] if is_wrapped else objects, name)
    return sr.with_name(events, "NanoEvents")


def _record_type(type: Any) -> Any:
    while not hasattr(type, "contents"):
        type = type.content
    return type


def _is_lorentz_vector(type: Any) -> bool:
    """Return whether a type has TLorentzVectors, of which ``columns=`` has left out no part."""
    if type.record_name != "TLorentzVector" or set(type.fields) != {"fP", "fE"}:
        return False
    return len(_record_type(type).contents["fP"].fields) == 3


def _lorentz_vector(stored: Any) -> Any:
    """Return ROOT's TLorentzVectors as Serrate's."""
    momentum = stored["fP"]
    parts = {"x": momentum["fX"], "y": momentum["fY"], "z": momentum["fZ"], "t": stored["fE"]}
    return sr.zip(parts, with_name="LorentzVector")


sr.register_behavior(_MASSLESS)(LorentzVector)
sr.register_schema(
    "delphes",
    arrange,
    finish=finish,
    fits=fits,
    classes=["coffea.nanoevents.schemas.delphes.DelphesSchema"],
)
