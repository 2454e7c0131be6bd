"""The analysis of ``examples/ttbar.py``, written for coffea and correctionlib."""

import contextlib
import sys
import warnings
from unittest import mock

import awkward as ak
import correctionlib
import hist
import numpy as np
import uproot
from coffea import processor
from coffea.analysis_tools import PackedSelection, Weights
from coffea.jetmet_tools import CorrectedJetsFactory, CorrectedMETFactory, CorrectionLibJECStack
from coffea.lumi_tools import LumiMask
from coffea.nanoevents import NanoAODSchema, NanoEventsFactory

import serrate as sr
from examples.ttbar import AXES, BTAG, CUTS, NAMES

CHUNK = 100_000
"""The default of coffea's own runner."""


def run(fileset, same_random_numbers=True):
    """Return each dataset's outputs, reading in coffea's default mode, a chunk at a time."""
    outputs = {}
    for name, dataset in fileset.items():
        analysis, parts = Ttbar(dataset["metadata"]), []
        for events in _chunks(dataset["files"]):
            with _serrate_noise(events) if same_random_numbers else contextlib.nullcontext():
                parts.append(analysis.process(events))
        outputs[name] = processor.accumulate(parts)
    return outputs


def _chunks(paths):
    for path in paths:
        with uproot.open(path) as file:
            for start in range(0, file["Events"].num_entries, CHUNK):
                rows = {"entry_start": start, "entry_stop": start + CHUNK}
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Missing cross-reference")
                    yield NanoEventsFactory.from_root(
                        file, treepath="Events", schemaclass=NanoAODSchema, **rows
                    ).events()


def _serrate_noise(events):
    """coffea seeds its smearing from each chunk, so to compare it is handed Serrate's numbers."""
    keys = events.run, events.luminosityBlock, events.event, ak.local_index(events.Jet.pt)
    noise = sr.physics.random.normal(*[ak.without_parameters(ak.materialize(x)) for x in keys])
    flat = ak.flatten(sr.to_awkward(noise))
    module = sys.modules[CorrectedJetsFactory.__module__]
    return mock.patch.object(module, "rand_gauss", return_value=flat)


class Ttbar(processor.ProcessorABC):
    """One dataset's analysis, whose corrections are loaded once."""

    def __init__(self, metadata):
        self.metadata, self.is_data = metadata, "lumi_mask" in metadata
        stack = CorrectionLibJECStack.from_file(**metadata["jets"])
        self.jets, self.met = CorrectedJetsFactory(NAMES, stack), CorrectedMETFactory(NAMES)
        if self.is_data:
            self.lumi_mask, self.sources = LumiMask(metadata["lumi_mask"]), []
        else:
            self.factors = correctionlib.CorrectionSet.from_file(metadata["scale_factors"])
            self.sources = metadata.get("variations", ["JES_Total"])

    def process(self, events):
        muons, electrons = events.Muon, events.Electron
        muons = muons[
            (muons.pt > 30) & (abs(muons.eta) < 2.4) & muons.tightId & (muons.pfRelIso04_all < 0.15)
        ]
        electrons = electrons[(electrons.pt > 15) & (electrons.cutBased >= 2)]
        trigger = events.HLT.IsoMu27
        if self.is_data:
            trigger = trigger & self.lumi_mask(events.run, events.luminosityBlock)
        usable = (abs(events.Jet.eta) < 2.4) & (events.Jet.jetId >= 2)
        usable = usable & ak.all(events.Jet.metric_table(muons) > 0.4, axis=2)
        common = {} if self.is_data else self._common_factors(events, muons)

        output = {
            name: hist.Hist.new.StrCat([], growth=True, name="variation")
            .Reg(bins, low, high, name=name, label=label)
            .Weight()
            for name, (bins, low, high, label) in AXES.items()
        }
        for shift, jets, met in self._shifted(events):
            jets = jets[usable & (jets.pt > 30)]
            tagged = jets[jets.btagDeepFlavB > BTAG]

            selection = PackedSelection()
            selection.add("trigger", trigger)
            selection.add("one muon", ak.num(muons) == 1)
            selection.add("no electron", ak.num(electrons) == 0)
            selection.add("MET", met.pt > 20)
            selection.add("four jets", ak.num(jets) >= 4)
            selection.add("b tag", ak.num(tagged) >= 1)
            passed = selection.all(*CUTS)

            weights = Weights(len(events))
            for name, factors in common.items():
                weights.add(name, *[np.array(x, np.float64) for x in factors])
            if not self.is_data:
                per_jet = self._varied("btag", tagged.hadronFlavour, tagged.pt)
                weights.add("btag", *[ak.prod(x, axis=1) for x in per_jet])

            values = _observables(jets[passed], muons[passed][:, 0], met[passed])
            modifiers = {shift: None}
            if shift == "nominal":
                modifiers |= {name: name for name in sorted(weights.variations)}
                counts = selection.cutflow(*CUTS).result()
                output["cutflow"] = dict(zip(counts.labels, counts.nevcutflow, strict=True))
            for variation, modifier in modifiers.items():
                weight = weights.weight(modifier)[passed]
                for name, value in values.items():
                    output[name].fill(variation, value, weight=weight)

        if not self.is_data:
            output["sumw"] = ak.sum(ak.values_astype(events.genWeight, np.float64))
        return output

    def _shifted(self, events):
        jets = events.Jet
        if not self.is_data:
            jets["pt_gen"] = ak.fill_none(jets.matched_gen.pt, 0)
        jets["pt_raw"] = (1 - jets.rawFactor) * jets.pt
        jets["mass_raw"] = (1 - jets.rawFactor) * jets.mass
        jets["event_rho"] = events.fixedGridRhoFastjetAll
        jets = self.jets.build(jets)
        met = self.met.build(events.MET, jets)
        yield "nominal", jets, met
        for source in self.sources:
            for side in ("up", "down"):
                moved = jets[source][side] if source in jets.fields else jets
                yield source + side.title(), moved, met[source][side]

    def _varied(self, name, *inputs):
        return [self.factors[name].evaluate(*inputs, shift) for shift in ("nom", "up", "down")]

    def _common_factors(self, events, muons):
        """Return the factors that no shift of the jets changes, so that they are found once."""
        scale = self.metadata["xsec"] * self.metadata["luminosity"]
        return {
            "cross section": [np.full(len(events), scale)],
            "generator": [events.genWeight],
            "pileup": self._varied("pileup", events.Pileup.nTrueInt),
            "muon": [ak.prod(x, axis=1) for x in self._varied("muon", abs(muons.eta), muons.pt)],
        }


def _observables(jets, muon, met):
    a, b, c = ak.unzip(ak.combinations(jets, 3))
    has_tag = np.maximum(np.maximum(a.btagDeepFlavB, b.btagDeepFlavB), c.btagDeepFlavB) > BTAG
    tops = (a + b + c)[has_tag]
    return {
        "top_mass": ak.flatten(tops.mass[ak.argmax(tops.pt, axis=1, keepdims=True)], axis=None),
        "ht": ak.sum(jets.pt, axis=1),
        "w_mt": np.sqrt(2 * muon.pt * met.pt * (1 - np.cos(muon.phi - met.phi))),
    }
