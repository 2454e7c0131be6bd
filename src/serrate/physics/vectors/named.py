"""Vectors under coffea's record names, and candidates, which have a charge."""

from __future__ import annotations

from serrate.namespace import register_behavior
from serrate.physics.vectors.lorentz import Momentum4D
from serrate.physics.vectors.planar import Momentum2D
from serrate.physics.vectors.spatial import Momentum3D

_NAMES = ("TwoVector", "ThreeVector", "LorentzVector")


@register_behavior("TwoVector", "PolarTwoVector")
class TwoVector(Momentum2D):
    """A momentum in the transverse plane."""

    _names = _NAMES


@register_behavior("ThreeVector", "SphericalThreeVector")
class ThreeVector(Momentum3D):
    """A momentum in three dimensions."""

    _names = _NAMES


@register_behavior("LorentzVector", "PtEtaPhiMLorentzVector", "PtEtaPhiELorentzVector")
class LorentzVector(Momentum4D):
    """A momentum in four dimensions."""

    _names = _NAMES


@register_behavior("Candidate", "PtEtaPhiMCandidate", "PtEtaPhiECandidate")
class Candidate(LorentzVector):
    """A Lorentz vector with a ``charge``. A sum of candidates has the sum of their charges."""

    _is_candidate = True
