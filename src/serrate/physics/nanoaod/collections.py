"""The behaviours of NanoAOD's events and reconstructed objects."""

# The names are coffea's.
# ruff: noqa: N815

from __future__ import annotations

from typing import Any

import serrate.namespace as sr
from serrate.physics._references import reference
from serrate.physics.nanoaod.constituents import constituents
from serrate.physics.vectors import Candidate, LorentzVector, TwoVector

sr.register_behavior("PtEtaPhiMCollection")(LorentzVector)
sr.register_behavior("MissingET")(TwoVector)


@sr.register_behavior("NanoEvents")
class NanoEvents:
    """Events, whose collections can refer to one another."""

    __links_fields__ = True

    def doc(self: Any, name: str) -> str:
        """Return what the file says of a collection or a field, as ``"Jet"`` or ``"Jet.pt"``."""
        describe = self.attrs.get("@describe")
        descriptions: dict[str, str] = describe() if describe else {}
        for branch in (name.replace(".", "_"), f"n{name}", name):
            if branch in descriptions:
                return descriptions[branch]
        raise ValueError(
            f"there is no description of {name!r}\n"
            "Name a collection or a field of lazy events that were read from a file with titles."
        )


def _at_least(level: int) -> property:
    return property(lambda self: self["cutBased"] >= level, doc=f"Whether cutBased >= {level}.")


def _jet_id(bit: int) -> property:
    return property(lambda self: self["jetId"] & 1 << bit != 0, doc=f"Bit {bit} of jetId.")


def _photon_id(level: int) -> property:
    def passes(self: Any) -> Any:
        if hasattr(self, "cutBased"):
            return self["cutBased"] >= level
        return self["cutBasedBitmap"] & 1 << (level - 1) != 0

    return property(passes, doc=f"Whether the cut-based identification reaches level {level}.")


@sr.register_behavior("Electron")
class Electron(Candidate):
    """An electron."""

    FAIL, VETO, LOOSE, MEDIUM, TIGHT = range(5)
    isVeto, isLoose, isMedium, isTight = map(_at_least, (VETO, LOOSE, MEDIUM, TIGHT))
    matched_gen = reference("GenPart", "genPartIdx")
    matched_jet = reference("Jet", "jetIdx")
    matched_photon = reference("Photon", "photonIdx")


@sr.register_behavior("LowPtElectron")
class LowPtElectron(Candidate):
    """An electron from the reconstruction for low momenta."""

    matched_electron = reference("Electron", "electronIdx")
    matched_gen = reference("GenPart", "genPartIdx")
    matched_photon = reference("Photon", "photonIdx")


@sr.register_behavior("Muon")
class Muon(Candidate):
    """A muon."""

    matched_fsrPhoton = reference("FsrPhoton", "fsrPhotonIdx")
    matched_gen = reference("GenPart", "genPartIdx")
    matched_jet = reference("Jet", "jetIdx")


@sr.register_behavior("Tau")
class Tau(Candidate):
    """A tau that decayed to hadrons."""

    matched_gen = reference("GenPart", "genPartIdx")
    matched_jet = reference("Jet", "jetIdx")


@sr.register_behavior("Photon")
class Photon(Candidate):
    """A photon."""

    FAIL, LOOSE, MEDIUM, TIGHT = range(4)
    isLoose, isMedium, isTight = map(_photon_id, (LOOSE, MEDIUM, TIGHT))
    matched_electron = reference("Electron", "electronIdx")
    matched_gen = reference("GenPart", "genPartIdx")
    matched_jet = reference("Jet", "jetIdx")


@sr.register_behavior("FsrPhoton")
class FsrPhoton(Candidate):
    """A photon that a muon radiated."""

    matched_muon = reference("Muon", "muonIdx")


class _IdentifiedJet(Candidate):
    LOOSE, TIGHT, TIGHTLEPVETO = range(3)
    isLoose, isTight, isTightLeptonVeto = map(_jet_id, (LOOSE, TIGHT, TIGHTLEPVETO))


@sr.register_behavior("Jet")
class Jet(_IdentifiedJet):
    """A jet of small radius."""

    constituents = constituents("Jet", "JetPFCands")
    matched_electrons = reference("Electron", "electronIdx1", "electronIdx2")
    matched_gen = reference("GenJet", "genJetIdx")
    matched_muons = reference("Muon", "muonIdx1", "muonIdx2")


@sr.register_behavior("FatJet")
class FatJet(_IdentifiedJet):
    """A jet of large radius."""

    constituents = constituents("FatJet", "FatJetPFCands")
    matched_gen = reference("GenJetAK8", "genJetAK8Idx")
    subjets = reference("SubJet", "subJetIdx1", "subJetIdx2")


@sr.register_behavior("Vertex")
class Vertex:
    """A point where tracks meet."""

    @property
    def pos(self: Any) -> Any:
        """The position, as a vector."""
        return sr.with_name(self[["x", "y", "z"]], "ThreeVector")


@sr.register_behavior("SecondaryVertex")
class SecondaryVertex(Vertex):
    """A vertex away from the collision."""

    @property
    def p4(self: Any) -> Any:
        """The momentum of its tracks, as a Lorentz vector."""
        return sr.with_name(self[["pt", "eta", "phi", "mass"]], "PtEtaPhiMLorentzVector")
