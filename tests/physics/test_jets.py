"""Jet corrections and MET on real events, against coffea's factories."""

import sys

import awkward as ak
import dask
import numpy as np
import pytest
import uproot
from coffea import jetmet_tools

import serrate as sr
from tests.oracle import computed

TAGS = {
    "jec_tag": "Summer22_22Sep2023_V3",
    "data_type": "MC",
    "jet_type": "AK4PFPuppi",
    "unc_sources": ["Total", "FlavorQCD"],
    "jer_tag": "Summer22_22Sep2023_JRV1",
}
NAMES = {
    "JetPt": "pt",
    "JetMass": "mass",
    "JetEta": "eta",
    "JetPhi": "phi",
    "JetA": "area",
    "ptRaw": "pt_raw",
    "massRaw": "mass_raw",
    "Rho": "rho",
    "ptGenJet": "pt_gen",
    "METpt": "pt",
    "METphi": "phi",
    **{f"UnClusteredEnergyDelta{axis}": f"MetUnclustEnUpDelta{axis}" for axis in "XY"},
}


@pytest.fixture(scope="module")
def files(data_folder):
    corrections = data_folder / "corrections" / "jet_jerc_Summer22_V3.json.gz"
    return str(data_folder / "root" / "nano_dy.root"), str(corrections)


@pytest.fixture(scope="module")
def stack(files):
    return sr.physics.CorrectionLibJECStack.from_file(files[1], **TAGS)


def prepared(jets, generated_pt, rho):
    jets["pt_raw"] = (1 - jets.rawFactor) * jets.pt
    jets["mass_raw"] = (1 - jets.rawFactor) * jets.mass
    known = (jets.genJetIdx >= 0) & (jets.genJetIdx < ak.num(generated_pt))
    jets["pt_gen"] = ak.fill_none(generated_pt[ak.mask(jets.genJetIdx, known)], np.float32(0))
    jets["rho"] = rho
    return jets


def corrected(files, stack):
    events = sr.from_root(files[0], tree="Events", schema="nanoaod")
    jets = prepared(events.Jet, events.GenJet.pt, events.fixedGridRhoFastjetAll)
    jets = sr.physics.CorrectedJetsFactory(NAMES, stack).build(jets, (events.run, events.event))
    return jets, sr.physics.CorrectedMETFactory(NAMES).build(events.MET, jets)


@pytest.fixture(scope="module")
def expected(files, stack):
    with uproot.open(files[0]) as file:
        flat = file["Events"].arrays(filter_name=["*Jet_*", "MET_*", "fixed*", "run", "event"])

    def collection(prefix):
        return ak.zip({x[4:]: flat[x] for x in flat.fields if x.startswith(prefix)})

    jets = prepared(collection("Jet_"), flat.GenJet_pt, flat.fixedGridRhoFastjetAll)
    gauss = sr.physics.random.normal(flat.run, flat.event, ak.local_index(jets))
    theirs = jetmet_tools.CorrectionLibJECStack.from_file(files[1], **TAGS)
    factory = jetmet_tools.CorrectedJetsFactory(dict(NAMES), theirs)
    with pytest.MonkeyPatch.context() as patch:
        # coffea seeds its generator from the partition, so it is handed the same numbers instead.
        module = sys.modules[type(factory).__module__]
        patch.setattr(module, "rand_gauss", lambda _: ak.flatten(sr.to_awkward(gauss)))
        jets = factory.build(jets)
    assert factory.uncertainties() == sr.physics.CorrectedJetsFactory(NAMES, stack).uncertainties()
    return jets, jetmet_tools.CorrectedMETFactory(NAMES).build(collection("MET_"), jets)


def values(jets, met):
    found = {field: jets[field] for field in ("pt", "mass", "pt_orig", "pt_jec", "mass_jer")}
    found |= {f"MET {field}": met[field] for field in ("pt", "phi", "pt_orig")}
    for side in ("up", "down"):
        for name in ("JER", "JES_Total", "JES_FlavorQCD"):
            found |= {f"{name} {side} {x}": jets[name][side][x] for x in ("pt", "mass", "eta")}
        for name in ("JER", "JES_Total", "MET_UnclusteredEnergy"):
            found |= {f"MET {name} {side} {x}": met[name][side][x] for x in ("pt", "phi")}
    return found


def test_jets_met_and_their_variations_match_coffea(files, stack, expected, backend):
    ours = values(*corrected(files, stack))
    assert "opaque" not in sr.explain(*ours.values())
    with dask.config.set({"serrate.backend": backend}):
        ours = computed(ours, "always")
    for name, theirs in values(*expected).items():
        actual, wanted = sr.to_numpy(sr.ravel(ours[name])), ak.to_numpy(ak.ravel(theirs))
        # MET's components are rounded in float32, and may nearly cancel.
        np.testing.assert_allclose(actual, wanted, 1e-6, 2e-5 * ("MET" in name), err_msg=name)


def test_only_the_columns_behind_what_is_used_are_read(files, stack):
    jets, _ = corrected(files, stack)
    assert sr.necessary_columns(jets.pt_jec) == {"Jet.pt", "Jet.rawFactor", "Jet.eta"}
    assert sr.necessary_columns(jets.JES_Total.up.phi) == {"Jet.phi"}


def test_variations_are_vectors_that_follow_a_selection(files, stack):
    jets, _ = corrected(files, stack)
    up = jets[jets.pt > 30].JER.up
    px, pt, phi = (sr.to_numpy(sr.flatten(x)) for x in computed((up.px, up.pt, up.phi)))
    np.testing.assert_allclose(px, pt * np.cos(phi), rtol=1e-6)


def test_without_generated_jets_all_smearing_is_random(stack):
    fields = {"pt": 40.0, "mass": 4.0, "eta": 2.6, "area": 0.5, "rho": 20.0}
    jets = sr.zip({name: np.full((5000, 2), x) for name, x in fields.items()})
    names = NAMES | {"ptRaw": "pt", "massRaw": "mass", "ptGenJet": None}
    jets = sr.physics.CorrectedJetsFactory(names, stack).build(jets, [np.arange(5000)])
    pt = jets.pt_jec[0, 0]
    width = stack.jer.evaluate(2.6, pt, 20.0) * np.sqrt(
        stack.jersf.evaluate(2.6, pt, "nom") ** 2 - 1
    )
    assert width > 0
    assert sr.std(jets.pt / pt) == pytest.approx(width, rel=0.03)


def test_what_is_missing_is_named(stack):
    with pytest.raises(ValueError, match="no field for Rho"):
        sr.physics.CorrectedJetsFactory(NAMES | {"Rho": None}, stack)
    with pytest.raises(ValueError, match="both jer and jersf"):
        sr.physics.CorrectionLibJECStack(jer=stack.jer)
    jets = sr.zip({field: [[30.0]] for field in NAMES.values()})
    with pytest.raises(TypeError, match="keys for its random numbers"):
        sr.physics.CorrectedJetsFactory(NAMES, stack).build(jets)
