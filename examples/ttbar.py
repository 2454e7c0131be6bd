"""Top quark pairs with one muon and four jets: corrections, systematics and a cutflow.

    serrate run examples/ttbar.py FOLDER/fileset.json --out FOLDER/results

Each dataset's metadata has:

- ``jets``: the arguments of ``CorrectionLibJECStack.from_file``.
- For data, ``lumi_mask``: the path of a golden JSON file.
- For simulation, ``xsec``, ``luminosity``, and ``scale_factors``: the path of a correctionlib file.
  ``variations`` lists the shifts of the jets and MET to make. By default that is ``["JES_Total"]``;
  ``"JER"``, ``"MET_UnclusteredEnergy"`` and each ``"JES_" + source`` can be added.

Simulated histograms are left to be divided by ``sumw``, which stays right if a file is skipped.
"""

import numpy as np

import serrate as sr
from serrate.physics import (
    CorrectedJetsFactory,
    CorrectedMETFactory,
    CorrectionLibJECStack,
    CorrectionSet,
    LumiMask,
    PackedSelection,
    Weights,
)

options = {"tree": "Events", "schema": "nanoaod"}

BTAG = 0.5
CUTS = ["trigger", "one muon", "no electron", "MET", "four jets", "b tag"]
AXES = {
    "top_mass": (30, 50, 500, "Mass of the three jets [GeV]"),
    "ht": (30, 100, 850, "Sum of the jets' $p_T$ [GeV]"),
    "w_mt": (30, 0, 180, "Transverse mass of the muon and MET [GeV]"),
}
NAMES = {
    "JetPt": "pt",
    "JetMass": "mass",
    "JetEta": "eta",
    "JetPhi": "phi",
    "JetA": "area",
    "ptRaw": "pt_raw",
    "massRaw": "mass_raw",
    "Rho": "event_rho",
    "ptGenJet": "pt_gen",
    "METpt": "pt",
    "METphi": "phi",
    "UnClusteredEnergyDeltaX": "MetUnclustEnUpDeltaX",
    "UnClusteredEnergyDeltaY": "MetUnclustEnUpDeltaY",
}


def analyse(events):
    is_data = "lumi_mask" in events.metadata
    muons, electrons = events.Muon, events.Electron
    muons = muons[
        (muons.pt > 30) & (abs(muons.eta) < 2.4) & muons.tightId & (muons.pfRelIso04_all < 0.15)
    ]
    electrons = electrons[(electrons.pt > 15) & (electrons.cutBased >= 2)]
    trigger = events.HLT.IsoMu27
    if is_data:
        trigger = trigger & LumiMask(events.metadata["lumi_mask"])(
            events.run, events.luminosityBlock
        )

    all_jets, nominal_met = corrected(events, is_data)
    usable = (abs(all_jets.eta) < 2.4) & (all_jets.jetId >= 2)
    usable = usable & sr.all(all_jets.metric_table(muons) > 0.4, axis=2)
    factors = None if is_data else CorrectionSet.from_file(events.metadata["scale_factors"])

    output = {name: histogram(name) for name in AXES}
    sources = [] if is_data else events.metadata.get("variations", ["JES_Total"])
    for shift, jets, met in shifted(all_jets, nominal_met, sources):
        jets = jets[usable & (jets.pt > 30)]
        tagged = jets[jets.btagDeepFlavB > BTAG]

        selection = PackedSelection()
        selection.add("trigger", trigger)
        selection.add("one muon", sr.num(muons) == 1)
        selection.add("no electron", sr.num(electrons) == 0)
        selection.add("MET", met.pt > 20)
        selection.add("four jets", sr.num(jets) >= 4)
        selection.add("b tag", sr.num(tagged) >= 1)
        passed = selection.all(*CUTS)

        weights = Weights(None)
        if is_data:
            weights.add("unit", sr.ones_like(events.run, dtype=float))
        else:
            add_simulation_weights(weights, factors, events, muons, tagged)

        values = observables(jets[passed], muons[passed][:, 0], met[passed])
        modifiers = {shift: None}
        if shift == "nominal":
            modifiers |= {name: name for name in sorted(weights.variations)}
            counts = selection.cutflow(*CUTS).result()
            output["cutflow"] = dict(zip(counts.labels, counts.nevcutflow, strict=True))
        for variation, modifier in modifiers.items():
            weight = weights.weight(modifier)[passed]
            for name, value in values.items():
                output[name].fill(variation, value, weight=weight)

    if not is_data:
        output["sumw"] = sr.sum(sr.values_astype(events.genWeight, np.float64))
    return output


def histogram(name):
    bins, low, high, label = AXES[name]
    variations = sr.hist.Hist.new.StrCat([], growth=True, name="variation")
    return variations.Reg(bins, low, high, name=name, label=label).Weight()


def corrected(events, is_data):
    """Return the jets and MET after energy corrections and, in simulation, smearing."""
    jets = events.Jet
    jets["pt_raw"] = (1 - jets.rawFactor) * jets.pt
    jets["mass_raw"] = (1 - jets.rawFactor) * jets.mass
    jets["event_rho"] = events.fixedGridRhoFastjetAll
    if not is_data:
        jets["pt_gen"] = sr.fill_none(jets.matched_gen.pt, 0)
    stack = CorrectionLibJECStack.from_file(**events.metadata["jets"])
    keys = events.run, events.luminosityBlock, events.event
    jets = CorrectedJetsFactory(NAMES, stack).build(jets, keys)
    return jets, CorrectedMETFactory(NAMES).build(events.MET, jets)


def shifted(jets, met, sources):
    """Yield the name of each shift, with its jets and MET."""
    yield "nominal", jets, met
    for source in sources:
        for side in ("up", "down"):
            moved = jets[source][side] if source in jets.fields else jets
            yield source + side.title(), moved, met[source][side]


def add_simulation_weights(weights, factors, events, muons, tagged):
    def varied(name, *inputs):
        return [factors[name].evaluate(*inputs, shift) for shift in ("nom", "up", "down")]

    # Parameters are lazy, so datasets that differ only in them share one compiled program.
    weights.add("cross section", events.parameters["xsec"] * events.parameters["luminosity"])
    weights.add("generator", events.genWeight)
    weights.add("pileup", *varied("pileup", events.Pileup.nTrueInt))
    weights.add("muon", *[sr.prod(x, axis=1) for x in varied("muon", abs(muons.eta), muons.pt)])
    per_jet = varied("btag", tagged.hadronFlavour, tagged.pt)
    weights.add("btag", *[sr.prod(x, axis=1) for x in per_jet])


def observables(jets, muon, met):
    """The hadronic top quark is taken to be the three jets, one of them tagged, of highest pt."""
    a, b, c = sr.unzip(sr.combinations(jets, 3))
    has_tag = np.maximum(np.maximum(a.btagDeepFlavB, b.btagDeepFlavB), c.btagDeepFlavB) > BTAG
    tops = (a + b + c)[has_tag]
    return {
        "top_mass": sr.firsts(tops.mass[sr.argmax(tops.pt, axis=1, keepdims=True)]),
        "ht": sr.sum(jets.pt, axis=1),
        "w_mt": np.sqrt(2 * muon.pt * met.pt * (1 - np.cos(muon.phi - met.phi))),
    }
