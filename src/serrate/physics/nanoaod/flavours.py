"""The ``"nanoaod"``, ``"pfnano"`` and ``"scouting"`` schemas."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import serrate.namespace as sr
from serrate.physics.nanoaod import constituents
from serrate.physics.nanoaod.schema import Flavour

_OWN_NAMES = "Electron FatJet FsrPhoton GenVisTau Jet LowPtElectron Muon Photon Tau"

_STANDARD = Flavour(
    record_names={name: name for name in _OWN_NAMES.split()}
    | {"GenPart": "GenParticle", "PV": "Vertex", "SV": "SecondaryVertex"},
    zeros={
        "CorrT1METJet": ["mass"],
        "FatJet": ["charge"],
        "FsrPhoton": ["mass", "charge"],
        "IsoTrack": ["mass"],
        "Jet": ["charge"],
        "Photon": ["mass", "charge"],
        "SoftActivityJet": ["mass"],
        "TrigObj": ["mass"],
    },
    aliases={"CorrT1METJet": {"pt": "rawPt", "mass": "rawMass"}},
    rounding_errors={},
)

_PARTICLE_FLOW = replace(
    _STANDARD,
    record_names={
        **_STANDARD.record_names,
        **constituents.RECORD_NAMES,
        "GenCands": "PFCand",
        "PFCands": "PFCand",
    },
    rounding_errors={"Photon": ["mass"]},
)

_SCOUTING = Flavour(
    record_names={
        **_STANDARD.record_names,
        **{f"Scouting{x}": x for x in ("Electron", "FatJet", "Jet", "Muon", "Photon")},
        **{f"ScoutingMuon{x}": "Muon" for x in ("NoVtx", "Vtx")},
        **{f"ScoutingMuon{x}DisplacedVertex": "Vertex" for x in ("NoVtx", "Vtx")},
        "ScoutingPFJet": "PtEtaPhiMCollection",
        "ScoutingPrimaryVertex": "Vertex",
    },
    zeros={
        **_STANDARD.zeros,
        "ScoutingFatJet": ["charge"],
        "ScoutingJet": ["charge"],
        "ScoutingPhoton": ["m", "charge"],
    },
    aliases={**_STANDARD.aliases, "MET": {"pt": "fiducialGenPt", "phi": "fiducialGenPhi"}},
    rounding_errors={"ScoutingPhoton": ["m"]},
)


def _register(name: str, flavour: Flavour, in_coffea: str, *signs: str) -> None:
    """Register a flavour, which fits the files that have any of some collections."""

    def fits(columns: Mapping[str, Any]) -> bool:
        found = (columns.get(f"{collection}_pt") for collection in signs)
        return any(type is not None and type.depths[0] > 1 for type in found)

    classes = [f"coffea.nanoevents.schemas.nanoaod.{in_coffea}"]
    sr.register_schema(name, flavour.arrange, finish=flavour.finish, fits=fits, classes=classes)


# The general one comes first, since the last that fits is the one suggested.
_register("nanoaod", _STANDARD, "NanoAODSchema", *_OWN_NAMES.split(), "GenPart")
_register("pfnano", _PARTICLE_FLOW, "PFNanoAODSchema", "PFCands", "JetPFCands", "FatJetPFCands")
_register(
    "scouting",
    _SCOUTING,
    "ScoutingNanoAODSchema",
    *(name for name in _SCOUTING.record_names if name.startswith("Scouting")),
)
