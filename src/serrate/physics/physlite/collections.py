"""The behaviours of PHYSLITE's objects.

A record name has one behaviour, and NanoAOD has taken ``Electron`` and ``Muon``.
"""

# The names are coffea's.
# ruff: noqa: N815

from __future__ import annotations

import serrate.namespace as sr
from serrate.physics.physlite.links import CLUSTERS, TRACKS, element_link, truth_links
from serrate.physics.vectors import LorentzVector


@sr.register_behavior("TrackParticle")
class TrackParticle(LorentzVector):
    """A track. Once its momentum changes, ``p`` is worked out and is no longer a field."""

    _derived_fields = ("p",)


@sr.register_behavior("PhysliteElectron")
class Electron(LorentzVector):
    """An electron."""

    caloClusters = element_link("caloClusterLinks", "egammaClusters", CLUSTERS)
    trackParticle = element_link("trackParticleLinks", "GSFTrackParticles", TRACKS, first=True)
    trackParticles = element_link("trackParticleLinks", "GSFTrackParticles", TRACKS)


@sr.register_behavior("PhysliteMuon")
class Muon(LorentzVector):
    """A muon."""

    trackParticle = combinedTrackParticle = element_link(
        "combinedTrackParticleLink", "CombinedMuonTrackParticles", TRACKS
    )
    extrapolatedMuonSpectrometerTrackParticle = element_link(
        "extrapolatedMuonSpectrometerTrackParticleLink", "ExtrapolatedMuonTrackParticles", TRACKS
    )
    inDetTrackParticle = element_link("inDetTrackParticleLink", "InDetTrackParticles", TRACKS)


@sr.register_behavior("TruthParticle")
class TruthParticle(LorentzVector):
    """A particle from the event generator."""

    children = truth_links("childLinks")
    parents = truth_links("parentLinks")
