"""The ``"physlite"`` schema: the variables of ATLAS's auxiliary stores as collections.

AnalysisMuonsAuxDyn.pt                      Muons.pt
AnalysisMuonsAuxDyn.clusterLink.m_persKey   Muons.clusterLink.m_persKey
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.io import Group
from serrate.physics._schemas import owner, with_fields

_VARIABLE = re.compile(r"([^.]+?)Aux(?:Dyn)?\.(.+)")
# In MeV. A track's particle is unknown, and ATLAS takes it for a charged pion.
_MUON_MASS, _PION_MASS = np.float32(105.658), np.float32(139.570)

_OWN_NAMES = {"Electrons": "PhysliteElectron", "Muons": "PhysliteMuon"}
_NAMES_BY_FIELDS = {
    "TrackParticle": {"qOverP", "theta", "phi"},
    "TruthParticle": {"px", "py", "pz", "e", "pdgId"},
    "PtEtaPhiMLorentzVector": {"pt", "eta", "phi", "m"},
}


def fits(columns: Mapping[str, Any]) -> bool:
    """Return whether there are variables of calibrated objects, which only PHYSLITE has."""
    return any(x.startswith("Analysis") and _VARIABLE.fullmatch(x) for x in columns)


def arrange(columns: Mapping[str, Any]) -> dict[str, str | Group]:
    """Group the variables by their container, whose name loses its ``Analysis``."""
    members: dict[str, dict[str, str]] = {}
    others = []
    for column in columns:
        if match := _VARIABLE.fullmatch(column):
            members.setdefault(match[1].replace("Analysis", ""), {})[match[2]] = column
        else:
            others.append(column)
    row: dict[str, str | Group] = {}
    for column in others:
        if name := owner(column, members):
            members[name][column[len(name) + 1 :]] = column
        else:
            row[column] = column
    return row | {name: _field(name, variables, columns) for name, variables in members.items()}


def _field(name: str, variables: Mapping[str, str], columns: Mapping[str, Any]) -> str | Group:
    first, *others = variables.values()
    # As in coffea, a container with one variable is that variable, unless it is a plain list.
    if not others and columns[first].depths[0] != 2:
        return first
    found = (k for k, needed in _NAMES_BY_FIELDS.items() if needed <= variables.keys())
    return Group(_nested(variables), name=_OWN_NAMES.get(name) or next(found, None))


def _nested(variables: Mapping[str, str]) -> dict[str, str | Group]:
    """Put together the members of split variables, such as the two of an element link."""
    split: dict[str, dict[str, str]] = {}
    for variable, column in variables.items():
        name, _, member = variable.partition(".")
        split.setdefault(name, {})[member] = column
    return {
        name: Group({k: x for k, x in parts.items() if k}) if any(parts) else parts[""]
        for name, parts in split.items()
    }


def finish(events: Any) -> Any:
    """Complete the vectors, and name the events so that their collections are linked."""
    for name, type in events.type.content.contents.items():
        if added := _derived(events[name], type.record_name) if type.record_name else {}:
            events = sr.with_field(events, with_fields(events[name], added), name)
    return sr.with_name(events, "NanoEvents")


def _derived(objects: Any, record_name: str) -> dict[str, Any]:
    """Return the coordinates that the objects lack, as far as their other fields give them."""
    derived: dict[str, Any] = {}
    fields = objects.fields
    if record_name == "PhysliteMuon" and "eta" in fields:
        derived["m"] = _MUON_MASS
    if record_name == "TrackParticle" and "qOverP" in fields:
        curvature = abs(objects["qOverP"])
        derived["p"] = 1 / curvature
        if "theta" in fields:
            derived |= {"pt": np.sin(objects["theta"]) / curvature, "tau": _PION_MASS}
    return {name: value for name, value in derived.items() if name not in fields}


sr.register_schema(
    "physlite",
    arrange,
    finish=finish,
    fits=fits,
    classes=["coffea.nanoevents.schemas.physlite.PHYSLITESchema"],
)
