"""Processors that are written for coffea alone, for the events of ``examples/synthetic.py``."""

from collections import defaultdict

import awkward as ak
import correctionlib
import hist
import numpy as np
from coffea import processor
from coffea.analysis_tools import PackedSelection, Weights
from coffea.nanoevents import NanoAODSchema


class Semileptonic(processor.ProcessorABC):
    """Top pairs in two regions, written as public analyses are: with lengths, tests and NumPy."""

    def __init__(self, scale_factors):
        self.factors = correctionlib.CorrectionSet.from_file(scale_factors)

    def process(self, events):
        np.random.seed(events.metadata["entrystart"])
        booked = (
            hist.Hist.new.Reg(25, 50, 550, name="observable")
            .StrCat([], name="region", growth=True)
            .StrCat([], name="variation", growth=True)
        )
        output = {"hist": booked.Weight(), "cutflow": defaultdict(int), "events": len(events)}

        counts = ak.num(events.Jet)
        resolution = np.random.normal(1, 0.05, len(ak.flatten(events.Jet.pt)))
        scales = {"nominal": 1.0, "scale": 1.03, "resolution": ak.unflatten(resolution, counts)}
        muons = events.Muon
        muons = muons[(muons.pt > 30) & (abs(muons.eta) < 2.1) & (muons.pfRelIso04_all < 0.15)]
        electrons = events.Electron[(events.Electron.pt > 30) & (events.Electron.cutBased == 4)]

        for shift, scale in scales.items():
            jets = events.Jet
            jets["pt"] = jets.pt * scale
            jets = jets[(jets.pt > 30) & (abs(jets.eta) < 2.4) & (jets.jetId == 6)]
            jets = jets[ak.all(jets.metric_table(muons) > 0.4, axis=2)]
            tags = ak.sum(jets.btagDeepFlavB > 0.5, axis=1)

            cuts = PackedSelection()
            cuts.add("trigger", events.HLT.IsoMu27)
            cuts.add("one lepton", ak.num(muons) + ak.num(electrons) == 1)
            cuts.add("four jets", ak.num(jets) >= 4)
            cuts.add("4j1b", tags == 1)
            cuts.add("4j2b", tags >= 2)
            weights = self._weights(events, muons)

            for region in ("4j1b", "4j2b"):
                passed = cuts.all("trigger", "one lepton", "four jets", region)
                output["cutflow"][f"{shift} {region}"] += int(ak.sum(passed))
                if not ak.any(passed):
                    continue
                observable = _top_mass(jets[passed]) if region == "4j2b" else _ht(jets[passed])
                for variation in (
                    [None, *sorted(weights.variations)] if shift == "nominal" else [None]
                ):
                    weight = weights.weight(variation)[passed]
                    output["hist"].fill(observable, region, variation or shift, weight=weight)
        return {events.metadata["dataset"]: output}

    def _weights(self, events, muons):
        weights = Weights(len(events))
        weights.add("generator", np.sign(ak.to_numpy(events.genWeight)))
        pileup = ak.to_numpy(events.Pileup.nTrueInt)
        weights.add("pileup", *[self.factors["pileup"].evaluate(pileup, x) for x in _SHIFTS])
        flat, counts = ak.flatten(muons), ak.num(muons)
        per_muon = [self.factors["muon"].evaluate(abs(flat.eta), flat.pt, x) for x in _SHIFTS]
        weights.add("muon", *[ak.prod(ak.unflatten(x, counts), axis=1) for x in per_muon])
        return weights

    def postprocess(self, accumulator):
        return accumulator


_SHIFTS = "nom", "up", "down"


def _ht(jets):
    return ak.sum(jets.pt, axis=-1)


def _top_mass(jets):
    three = ak.combinations(jets, 3, fields=["a", "b", "c"])
    three["p4"] = three.a + three.b + three.c
    best_tag = np.maximum(
        three.a.btagDeepFlavB, np.maximum(three.b.btagDeepFlavB, three.c.btagDeepFlavB)
    )
    three = three[best_tag > 0.5]
    return ak.flatten(three.p4[ak.argmax(three.p4.pt, axis=1, keepdims=True)].mass)


class Classified(processor.ProcessorABC):
    """Builds a table of features in NumPy, and scores it with an XGBoost model."""

    def __init__(self, model):
        self.model = model

    def process(self, events):
        jets = events.Jet[(events.Jet.pt > 25) & (abs(events.Jet.eta) < 2.4)]
        muons = events.Muon[events.Muon.pt > 25]
        passed = (ak.num(jets) >= 2) & (ak.num(muons) >= 1)
        jets, muon, met = jets[passed], muons[passed][:, 0], events.MET[passed]

        features = np.zeros((len(jets), FEATURES), np.float32)
        leading = ak.pad_none(jets, 4, clip=True)
        features[:, :4] = ak.to_numpy(ak.fill_none(leading.pt, 0))
        features[:, 4:8] = ak.to_numpy(ak.fill_none(leading.btagDeepFlavB, -1))
        features[:, 8] = ak.to_numpy((jets[:, 0] + jets[:, 1]).mass)
        features[:, 9] = ak.to_numpy(jets[:, 0].delta_r(muon))
        turn = ak.to_numpy(muon.phi) - ak.to_numpy(met.phi)
        features[:, 10] = np.sqrt(2 * ak.to_numpy(muon.pt * met.pt) * (1 - np.cos(turn)))

        scores = self.model.inplace_predict(features)
        histogram = (
            hist.Hist.new.Reg(20, 0, 1).Weight().fill(scores, weight=events.genWeight[passed])
        )
        return {events.metadata["dataset"]: {"hist": histogram, "events": len(events)}}

    def postprocess(self, accumulator):
        return accumulator


FEATURES = 11


def trained_model():
    """Return a model of 100 trees, trained on random features to tell nothing in particular."""
    import xgboost

    random = np.random.default_rng(0)
    features = random.exponential([60] * 4 + [0.3] * 4 + [150, 2, 60], (5_000, FEATURES))
    labels = features[:, :4].sum(axis=1) * features[:, 4] > random.exponential(80, 5_000)
    options = {"objective": "binary:logistic", "max_depth": 4, "nthread": 1}
    return xgboost.train(options, xgboost.DMatrix(features, labels), 100)


class OwnSchema(NanoAODSchema):
    """An experiment's own schema. Serrate has no twin of it."""

    warn_missing_crossrefs = False
    mixins = {**NanoAODSchema.mixins, "GenJet": "PtEtaPhiMLorentzVector"}  # noqa: RUF012
