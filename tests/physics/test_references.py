"""NanoAOD's cross-references and methods on real events, against coffea."""

import functools
import pickle
import warnings

import awkward as ak
import numpy as np
import pytest
import uproot
from coffea.nanoevents import NanoAODSchema, NanoEventsFactory

import serrate as sr
from serrate.physics.nanoaod.generator import MAX_COPIES
from tests.io.sources import public
from tests.oracle import assert_same_values, computed, partitioned

DY, TTBAR, DATA = (
    "root/nano_dy.root",
    "root/nanoAOD_2015_CMS_Open_Data_ttbar.root",
    "root/nano_dimuon.root",
)
RECONSTRUCTED = """Electron.matched_jet Electron.matched_photon Muon.matched_jet Tau.matched_jet
    Muon.matched_fsrPhoton FsrPhoton.matched_muon Photon.matched_electron Photon.matched_jet
    Jet.matched_muons Jet.matched_electrons FatJet.subjets""".split()  # noqa: SIM905
GENERATED = """Electron.matched_gen Muon.matched_gen Tau.matched_gen Photon.matched_gen
    Jet.matched_gen GenVisTau.parent GenPart.parent GenPart.children GenPart.distinctParent
    GenPart.distinctChildren GenPart.distinctChildrenDeep""".split()  # noqa: SIM905

pytestmark = pytest.mark.filterwarnings("ignore:distinctChildrenDeep")


def ours(name=DY):
    read = sr.from_root if name.endswith("root") else sr.from_parquet
    return read(public(name), schema="nanoaod")


@functools.cache
def theirs(name=DY):
    with warnings.catch_warnings(action="ignore"):
        factory = NanoEventsFactory.from_root(
            {str(public(name)): "Events"}, schemaclass=NanoAODSchema
        )
        return factory.events()


def at(events, path):
    return functools.reduce(getattr, path.split("."), events)


def assert_same_paths(events, expected, paths, compile="never"):
    results = computed({path: at(events, path) for path in paths}, compile)
    for path in paths:
        assert results[path].to_list() == at(expected, path).to_list(), path


@pytest.mark.parametrize(
    ("name", "source", "references"),
    [
        (DY, DY, RECONSTRUCTED + GENERATED),
        ("parquet/nano_dy.parquet", DY, RECONSTRUCTED + GENERATED),
        (TTBAR, TTBAR, [*RECONSTRUCTED[:-1], *GENERATED]),
        (DATA, DATA, RECONSTRUCTED),
    ],
)
def test_every_reference_matches(name, source, references):
    paths = [f"{path}.phi" for path in references]
    assert_same_paths(ours(name), theirs(source), paths)


def test_methods_and_added_fields_match():
    paths = [f"{x}.is{y}" for x in ("Electron", "Photon") for y in ("Loose", "Medium", "Tight")]
    paths += ["Electron.isVeto", "Jet.isLoose", "Jet.isTight", "FatJet.isTightLeptonVeto"]
    paths += ["Jet.charge", "TrigObj.mass", "CorrT1METJet.pt", "PV.pos.z", "SV.p4.eta", "MET.r"]
    assert_same_paths(ours(), theirs(), paths)
    for flags in [("isPrompt", "isLastCopy"), (["fromHardProcess"],), ("isLastCopyBeforeFSR",)]:
        expected = theirs().GenPart.hasFlags(*flags)
        assert_same_values(computed(ours().GenPart.hasFlags(*flags)), expected)
    with pytest.raises(ValueError, match="no flag 'prompt'"):
        ours().GenPart.hasFlags("prompt")


def test_collections_and_fields_are_described():
    events = ours()
    assert events[events.run > 0].doc("Jet.rawFactor") == theirs().Jet.rawFactor.__doc__
    assert events.doc("Jet") == uproot.open(public(DY))["Events"]["nJet"].title
    with pytest.raises(ValueError, match="no description of 'Jot'"):
        events.doc("Jot")


def selections(events):
    chosen = events[events.MET.pt > 20]
    jets = chosen.Jet[ak.argsort(chosen.Jet.eta)]
    pairs = ak.combinations(events.Muon, 2, fields=["a", "b"])[events.MET.pt < 80]
    both = ak.concatenate([events.Jet[:, 2:], events.Jet[:, :1]], axis=1)
    tops = events.GenPart[abs(events.GenPart.pdgId) == 6]
    return [
        jets[jets.pt > 25].matched_muons.matched_jet.pt,
        pairs.b.matched_jet.pt,
        ak.firsts(chosen.Electron).matched_gen.distinctParent.pdgId,
        events[3:90:2].Muon.matched_jet.matched_gen.pt,
        events.mask[events.MET.pt > 30].Muon.matched_jet.pt,
        both.matched_gen.pt,
        tops.distinctChildren.children.pdgId,
        events.Muon.nearest(events.Jet).matched_gen.pt,
    ]


@pytest.mark.parametrize("how", ["eager", "never", "always"])
def test_references_survive_selections(how):
    events = ours(TTBAR)[["MET", "Jet", "Muon", "Electron", "GenJet", "GenPart"]]
    events = events.compute()
    if how != "eager":
        events = partitioned(sr.to_awkward(events), 70, 70, 71)
    results = computed(selections(events), "never" if how == "eager" else how)
    for result, expected in zip(results, selections(theirs(TTBAR)), strict=True):
        assert result.to_list() == expected.to_list()


def test_references_run_on_every_backend(backend):
    events = ours()
    (matched,) = sr.compute(events.Muon.matched_jet.pt, backend=backend, scheduler="sync")
    assert matched.to_list() == theirs().Muon.matched_jet.pt.to_list()


def test_one_event_has_references():
    event = sr.from_root(public(TTBAR), schema="nanoaod", columns=["Jet", "GenJet"]).compute()[1]
    assert event.Jet.matched_gen.pt.to_list() == theirs(TTBAR)[1].Jet.matched_gen.pt.to_list()
    assert event.Jet[0].matched_gen.pt == theirs(TTBAR).Jet.matched_gen.pt[1, 0]


@pytest.mark.parametrize(
    ("path", "columns"),
    [
        ("Muon.matched_jet.pt", {"Muon.jetIdx", "Jet.pt"}),
        ("Jet.matched_muons.eta", {"Jet.muonIdx1", "Jet.muonIdx2", "Muon.eta"}),
        ("GenPart.children.pt", {"GenPart.genPartIdxMother", "GenPart.pt"}),
        ("GenPart.distinctChildren.pdgId", {"GenPart.genPartIdxMother", "GenPart.pdgId"}),
    ],
)
def test_a_reference_is_one_pruned_stage(path, columns):
    events = sr.from_root([public(DY)] * 3, schema="nanoaod")
    result = at(events, path)
    assert sr.necessary_columns(result) == columns
    plan = str(sr.explain(result)).lower()
    assert "stage 1" in plan
    assert "stage 2" not in plan
    assert "opaque" not in plan


def test_references_follow_an_assignment():
    events, expected = ours(), theirs().Muon.matched_jet.pt * 2
    before, untouched = events.Muon, events[events.run > 0]
    events["Jet"] = sr.with_field(events.Jet, events.Jet.pt * 2, "pt")
    assert events.Jet.fields == untouched.Jet.fields
    assert_same_values(computed(events.Muon.matched_jet.pt), expected)
    assert_same_values(computed(before.matched_jet.pt), expected)
    assert_same_values(computed(untouched.Muon.matched_jet.pt * 2), expected)
    events["Jet", "pt"] = events.Jet.pt * 2
    assert_same_values(computed(before.matched_jet.pt), expected * 2)


def test_references_find_their_objects_in_a_rearranged_collection(tmp_path):
    events = sr.from_root(public(TTBAR), schema="nanoaod", columns=["Muon", "Jet.pt", "Jet.eta"])
    events["Jet"] = events.Jet[sr.argsort(events.Jet.eta)]
    events["Jet"] = events.Jet[events.Jet.pt > 40]
    matched = theirs(TTBAR).Muon.matched_jet.pt
    expected = matched.mask[matched > 40]
    assert_same_values(computed(events.Muon.matched_jet.pt), expected)
    assert_same_values(computed(events[::-1].Muon.matched_jet.pt), expected[::-1])
    sr.compute(sr.to_parquet(events, tmp_path / "skim"), scheduler="sync")
    skim = sr.from_parquet(tmp_path / "skim")
    assert_same_values(computed(skim.Muon.matched_jet.pt), expected)


def test_a_selection_stored_under_another_name_keeps_its_relatives():
    events, expected = ours(), theirs().GenPart
    events["bosons"] = events.GenPart[events.GenPart.pdgId == 23]
    expected = expected[expected.pdgId == 23].children.pdgId
    assert_same_values(computed(events[1:].bosons.children.pdgId), expected[1:])
    with pytest.raises(ValueError, match="no known place in 'GenPart'"):
        _ = events[::-1].bosons.children


def test_concatenated_events_keep_their_own_objects():
    first, second = (
        sr.from_root(public(name), schema="nanoaod", columns=["Muon.jetIdx", "Jet.pt"])
        for name in (DY, DATA)
    )
    expected = ak.concatenate([theirs(name).Muon.matched_jet.pt for name in (DY, DATA)])
    assert_same_values(computed(sr.concatenate([first, second]).Muon.matched_jet.pt), expected)


@pytest.mark.parametrize(
    "move",
    [
        lambda muons: muons[::-1],
        lambda muons: muons.compute(),
        lambda muons: pickle.loads(pickle.dumps(muons)),
        lambda muons: sr.concatenate([muons, muons]),
        lambda muons: sr.concatenate([muons, ours().Muon], axis=1),
    ],
)
def test_objects_that_left_their_events_refuse_rather_than_guess(move):
    with pytest.raises(ValueError, match="no longer know their rows"):
        _ = move(ours().Muon).matched_jet


def test_an_absent_target_fails_only_when_used():
    muons = ours(DATA).Muon
    assert sr.sum(sr.num(muons)).compute() > 0
    with pytest.raises(ValueError, match="the events have no GenPart"):
        _ = muons.matched_gen
    with pytest.raises(ValueError, match="lack genJetAK8Idx"):
        _ = ours().FatJet.matched_gen


def family(mothers):
    particles = sr.zip({"genPartIdxMother": [mothers], "pdgId": 21}, with_name="GenParticle")
    particles["pdgId"] = sr.where(sr.local_index(particles) == 0, 6, 21)
    return sr.Array({"GenPart": particles}, with_name="NanoEvents").GenPart


def test_a_chain_of_copies_has_a_limit():
    assert family(np.arange(-1, MAX_COPIES + 1).tolist()).distinctParent.pdgId[0, -1] == 6
    for mothers in (np.arange(-1, MAX_COPIES + 2).tolist(), [-1, 2, 1]):
        with pytest.raises(ValueError, match=f"more than {MAX_COPIES} times"):
            _ = family(mothers).distinctParent


def test_an_index_out_of_range_gives_none():
    assert family([-1, 3, 0]).parent.pdgId.to_list() == [[None, None, 6]]


def test_an_empty_file_has_references():
    assert computed(ours("root/nano_dy_empty.root").GenPart.children.pt).to_list() == []


def test_a_docstring_is_the_title_of_the_branch():
    tree = uproot.open(public(DY))["Events"]
    events = sr.from_root(public(DY), "Events", schema="nanoaod")
    jets = events[events.run > 0].Jet
    assert jets[jets.pt > 30].rawFactor.__doc__ == tree["Jet_rawFactor"].title
    assert jets.__doc__ == tree["nJet"].title
    assert sr.from_root(public(DY), "Events").MET_pt.__doc__ == tree["MET_pt"].title
    for other in (events, events.MET, jets.pt * 2, events.run.compute()):
        assert other.__doc__ == sr.Array.__doc__
    assert sr.Array.__doc__.startswith("An array of nested")


@pytest.mark.parametrize("per_partition", [False, True])
def test_each_dataset_of_a_run_has_its_own_titles(tmp_path, per_partition):
    for name in "ab":
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("Events", {"w": "f4"}).extend({"w": np.ones(2, "f4")})
        # uproot titles a branch by its type, so the title is changed in the file's bytes.
        raw = (tmp_path / f"{name}.root").read_bytes()
        (tmp_path / f"{name}.root").write_bytes(raw.replace(b"w/F", name.encode() + b"/F"))
    fileset = {name: [str(tmp_path / f"{name}.root")] for name in "ab"}
    result = sr.run(
        lambda x: [x.w.__doc__, x.doc("w")], fileset, schema="nanoaod", per_partition=per_partition
    )
    assert result.outputs == {"a": ["a/F"] * 2, "b": ["b/F"] * 2}
