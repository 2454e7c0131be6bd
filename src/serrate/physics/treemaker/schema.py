"""The ``"treemaker"`` schema: split vectors, with the branches that are named after them.

Jets.fCoordinates.fPt, Jets_ID          Jets.pt, Jets.ID
Tracks_referencePoint.fCoordinates.fX   Tracks.referencePoint.x
Tracks_hitPattern                       Tracks.hitPattern, cut by Tracks_hitPatternCounts
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import serrate.namespace as sr
from serrate.io import Group
from serrate.physics._schemas import owner, with_fields

_SPLIT, _COUNTS = ".fCoordinates.", "Counts"
_COORDINATES = {
    "fPt": "pt",
    "fEta": "eta",
    "fPhi": "phi",
    "fE": "energy",
    "fM": "mass",
    "fX": "x",
    "fY": "y",
    "fZ": "z",
    "fT": "t",
}
_RECORD_NAMES = {
    "PtEtaPhiELorentzVector": {"pt", "eta", "phi", "energy"},
    "PtEtaPhiMLorentzVector": {"pt", "eta", "phi", "mass"},
    "LorentzVector": {"x", "y", "z", "t"},
    "ThreeVector": {"x", "y", "z"},
}


def fits(columns: Mapping[str, Any]) -> bool:
    """Return whether there are split vectors, and TreeMaker's numbers for an event."""
    return "EvtNum" in columns and any(_SPLIT in column for column in columns)


def arrange(columns: Mapping[str, Any]) -> dict[str, str | Group]:
    """Group the columns. Lists that `finish` will cut up by object are named as ``a.b``."""
    members = _members(columns)
    grouped = {column for fields in members.values() for column in fields.values()}
    row: dict[str, str | Group] = {x: x for x in columns if x not in grouped}
    inner: dict[str, dict[str, str | Group]] = {name: {} for name in members}
    # Longest first, so that each group is complete before it goes into another.
    for name in sorted(members, key=len, reverse=True):
        fields = {**members[name], **inner[name]}
        for counts in [x for x in fields if x.endswith(_COUNTS)]:
            if (counted := counts.removesuffix(_COUNTS)) in fields:
                row[f"{name}.{counted}"] = fields.pop(counted)
        record_name = next((k for k, x in _RECORD_NAMES.items() if x <= fields.keys()), None)
        group = Group(fields, name=record_name)
        if (parent := owner(name, members)) is None:
            row[name] = group
        else:
            inner[parent][name[len(parent) + 1 :]] = group
    return row


def _members(columns: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Return the column of each field of each collection."""
    members: dict[str, dict[str, str]] = {}
    for column in columns:
        name, _, coordinate = column.partition(_SPLIT)
        if coordinate:
            members.setdefault(name, {})[_COORDINATES.get(coordinate, coordinate)] = column
    # A value for the whole event, such as MT_AK8, belongs to no collection.
    lists = [k for k, x in columns.items() if x.depths[0] > 1 and not x.fields and _SPLIT not in k]
    for column in sorted(lists):
        name = owner(column, members) or column.rpartition("_")[0]
        if name and name not in columns and not column.endswith(("_", "_AK8")):
            members.setdefault(name, {})[column[len(name) + 1 :]] = column
    return members


def finish(events: Any) -> Any:
    """Give each object its own part of the lists that are stored end to end, such as subjets."""
    for dotted in events.fields:
        name, _, field = dotted.partition(".")
        if field and name in events.fields and field + _COUNTS in events[name].fields:
            objects = events[name]
            parts = sr.unflatten(events[dotted], objects[field + _COUNTS], axis=1)
            # That checks the counts in the outer lists' lengths, which every field would then read.
            parts = parts[sr.local_index(objects, axis=1)]
            events = sr.with_field(events, with_fields(objects, {field: parts}), name)
            events = sr.without_field(events, dotted)
    return sr.with_name(events, "NanoEvents")


sr.register_schema(
    "treemaker",
    arrange,
    finish=finish,
    fits=fits,
    classes=["coffea.nanoevents.schemas.treemaker.TreeMakerSchema"],
)
