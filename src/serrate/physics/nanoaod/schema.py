"""The ``"nanoaod"`` schema: CMS NanoAOD's flat columns as collections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.io import Group

_OWN_NAMES = "Electron FatJet FsrPhoton GenVisTau Jet LowPtElectron Muon Photon Tau"
_RECORD_NAMES = {name: name for name in _OWN_NAMES.split()} | {
    "GenPart": "GenParticle",
    "PV": "Vertex",
    "SV": "SecondaryVertex",
}
# What NanoAOD leaves out of some vectors, because it is zero or unknown.
_ZEROS = {
    "CorrT1METJet": ["mass"],
    "FatJet": ["charge"],
    "FsrPhoton": ["mass", "charge"],
    "IsoTrack": ["mass"],
    "Jet": ["charge"],
    "Photon": ["mass", "charge"],
    "SoftActivityJet": ["mass"],
    "TrigObj": ["mass"],
}
# As "energy", these would hide the energy that agrees with pt, eta and mass.
_RENAMED = {"Electron_energy": "regrEnergy", "Photon_energy": "regrEnergy"}
_ALIASES = {"CorrT1METJet": {"pt": "rawPt", "mass": "rawMass"}}


def arrange(columns: Mapping[str, Any]) -> dict[str, str | Group]:
    """Group columns by their prefix: ``Jet_pt`` is ``Jet.pt``, and ``nJet`` counts ``Jet``."""
    lists = {column for column, type in columns.items() if type.depths[0] > 1}
    stems = lists.union(*map(_prefixes, lists))
    counters = {f"n{stem}" for stem in stems}.intersection(columns) - lists
    members: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        # An RNTuple keeps what lies behind its projected fields under names like _collection0.
        if column in counters or column.startswith("_collection"):
            continue
        prefixes = _prefixes(column)
        # A counter may mark a longer prefix, as nProton_multiRP does. But nElectron_mvaIso counts
        # the column Electron_mvaIso, and makes no collection for Electron_mvaIso_WP80 to be in.
        counted = [x for x in prefixes if f"n{x}" in counters and x not in columns]
        prefix = counted[-1] if counted else next(iter(prefixes), column)
        # A column of records, as in a skim, is grouped already.
        if prefix in columns or columns[column].fields or (counted and column not in lists):
            prefix = column
        members[prefix][_RENAMED.get(column, column[len(prefix) + 1 :])] = column
    return {
        prefix: prefix
        if prefix in columns
        else Group(
            group, f"n{prefix}" if f"n{prefix}" in counters else None, _record_name(prefix, group)
        )
        for prefix, group in members.items()
    }


def _prefixes(column: str) -> list[str]:
    """Return what comes before each underscore inside a name, shortest first."""
    return [column[:at] for at in range(1, len(column) - 1) if column[at] == "_"]


def _record_name(prefix: str, fields: Collection[str]) -> str | None:
    if prefix in _RECORD_NAMES:
        return _RECORD_NAMES[prefix]
    if prefix in _ZEROS or {"pt", "eta", "phi", "mass"} <= set(fields):
        return "PtEtaPhiMCollection"
    return "MissingET" if {"pt", "phi"} <= set(fields) and "eta" not in fields else None


def finish(events: Any) -> Any:
    """Complete the vectors, and name the events so that their collections are linked."""
    for name, zeros in _ZEROS.items():
        objects: Any = getattr(events, name, None)
        fields = objects.type.content.fields if objects is not None else ()
        if not {"eta", "phi"} <= set(fields):
            continue
        aliases = {new: old for new, old in _ALIASES.get(name, {}).items() if old in fields}
        added = dict.fromkeys(zeros, np.float32(0)) | {k: objects[x] for k, x in aliases.items()}
        for field in (field for field in added if field not in fields):
            objects = sr.with_field(objects, added[field], field)
        events = sr.with_field(events, objects, name)
    return sr.with_name(events, "NanoEvents")


sr.register_schema("nanoaod", arrange, finish=finish)
