"""A typical selection for each schema. The same lines run on Serrate's events and on coffea's.

Each cleans jets against leptons or the like, cuts on the events, and returns their jets.
"""

from collections.abc import Callable
from typing import NamedTuple

import awkward as ak


def _apart(objects, others):
    return objects[ak.all(objects.metric_table(others) > 0.4, axis=2)]


def heaviest(jets, count):
    """Return the greatest mass of so many of each event's jets."""
    first, *others = ak.unzip(ak.combinations(jets, count))
    return ak.fill_none(ak.max(sum(others, first).mass, axis=1), 0)


def physlite(events):
    electrons, muons, jets = events.Electrons, events.Muons, events.Jets
    is_prompt = abs(electrons.trackParticle.d0) < 0.5
    electrons = electrons[(electrons.pt > 10_000) & (abs(electrons.eta) < 2.47) & is_prompt]
    muons = muons[(muons.pt > 10_000) & (abs(muons.eta) < 2.7)]
    jets = _apart(jets[(jets.pt > 25_000) & (abs(jets.eta) < 2.5)], electrons)
    return jets[(ak.num(electrons) + ak.num(muons) > 0) & (ak.num(jets) > 1)]


def delphes(events):
    photons, jets = events.EFlowPhoton, events.Jet
    jets = _apart(jets[(jets.pt > 30) & (abs(jets.eta) < 2.5)], photons[photons.pt > 20])
    return jets[ak.num(jets) > 1]


def treemaker(events):
    muons, jets, wide = events.Muons, events.Jets, events.JetsAK8
    jets = _apart(jets[(jets.pt > 30) & (abs(jets.eta) < 2.4) & jets.ID], muons[muons.passIso])
    wide = wide[(wide.pt > 200) & ak.any(wide.subjets.pt > 50, axis=2)]
    return jets[(events.MET > 20) & (ak.num(wide) > 0) & (ak.num(jets) > 1)]


def pfnano(events):
    muons, jets = events.Muon, events.Jet
    jets = _apart(jets[(jets.pt > 30) & (abs(jets.eta) < 2.4)], muons[muons.pt > 20])
    jets = jets[ak.max(jets.constituents.pt, axis=2) < 0.5 * jets.pt]
    return jets[ak.num(jets) > 1]


def scouting(events):
    photons, jets = events.ScoutingPhoton, events.ScoutingJet
    jets = _apart(jets[(jets.pt > 30) & (abs(jets.eta) < 2.4)], photons[photons.pt > 50])
    return jets[(events.ScoutingMET.pt > 20) & (ak.num(jets) > 1)]


class Sample(NamedTuple):
    file: str
    tree: str
    coffea_class: str
    select: Callable


SAMPLES = {
    "physlite": Sample("PHYSLITE_example.root", "CollectionTree", "PHYSLITESchema", physlite),
    "delphes": Sample("uproot-issue513.root", "Delphes", "DelphesSchema", delphes),
    "treemaker": Sample("treemaker.root", "PreSelection", "TreeMakerSchema", treemaker),
    "pfnano": Sample("pfnano.root", "Events", "PFNanoAODSchema", pfnano),
    "scouting": Sample("scouting_nano.root", "Events", "ScoutingNanoAODSchema", scouting),
}


def coffea_events(schema, path, **options):
    """Return coffea's events of a path or an open file. Each branch is read when first used."""
    import uproot
    from coffea import nanoevents

    sample = SAMPLES[schema]
    cls = getattr(nanoevents, sample.coffea_class)
    if schema == "delphes":
        # coffea refuses the whole sample, because its tracks have no mass.
        mixins = {name: mixin for name, mixin in cls.mixins.items() if mixin != "Track"}
        cls = type("WithPlainTracks", (cls,), {"mixins": mixins})
    read = nanoevents.NanoEventsFactory.from_root
    file = path if isinstance(path, uproot.ReadOnlyDirectory) else str(path)
    return read(file, treepath=sample.tree, schemaclass=cls, mode="virtual", **options).events()
