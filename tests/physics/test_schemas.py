"""Each experiment's schema on its public sample, against coffea or else the branches."""

import copy
import functools
import warnings

import awkward as ak
import numpy as np
import pytest
import uproot
from click.testing import CliRunner
from coffea import nanoevents

import serrate as sr
from benchmarks.workloads.selections import SAMPLES, coffea_events
from serrate.cli import main
from tests.io.sources import public
from tests.oracle import computed


@pytest.fixture(scope="module", autouse=True)
def _every_sample_is_parsed_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("serrate.io.root.file._KEPT_TREES", 32)
        yield


def path_of(schema):
    return public(f"root/{SAMPLES[schema].file}")


@functools.cache
def opened(schema):
    return sr.from_root(path_of(schema), schema=schema)


def ours(schema, **options):
    if options:
        return sr.from_root(path_of(schema), schema=schema, **options)
    return copy.copy(opened(schema))


@functools.cache
def file_of(schema):
    # By default, uproot hands each of thousands of small reads to another thread.
    return uproot.open(path_of(schema), handler=uproot.MemmapSource, use_threads=False)


@functools.cache
def theirs(schema):
    with warnings.catch_warnings(action="ignore"):
        return coffea_events(schema, file_of(schema))


@functools.cache
def tree_of(schema):
    return file_of(schema)[SAMPLES[schema].tree]


def at(events, path):
    return functools.reduce(getattr, path.split("."), events)


def leaves(layout, path=()):
    """Yield each field's path, lists' lengths and values, but not coffea's own indexes."""
    lengths = []
    while not (layout.is_record or layout.is_numpy):
        layout = layout.to_ListOffsetArray64(True)
        lengths.append(np.diff(layout.offsets.data))
        layout = layout.content[: layout.offsets[-1]]
    yield path, lambda: np.concatenate([[len(lengths)], *lengths])
    if layout.is_numpy:
        yield (*path, "values"), lambda: np.asarray(layout.to_backend_array()).ravel()
        return
    for name in layout.fields:
        is_index = "Idx" in name and name.endswith("G")
        if not (is_index or name == "_eventindex" or name.endswith(".offsets")):
            yield from leaves(layout.content(name), (*path, name))


def is_compared(schema, name, field):
    if schema == "delphes":
        # uproot misreads fBits. Members of the sample's second "Particle" are in no collection.
        if name != "Particle" or field.islower():
            return field != "fBits"
        members = {x.partition("[")[0] for x in tree_of(schema)[name].keys()}  # noqa: SIM118
        return f"{name}.{field}" in members - {"Particle.E", "Particle.fBits"}
    # uproot misreads these too, so they have a test of their own.
    return field != "jetLink"


@pytest.mark.parametrize("schema", SAMPLES)
def test_every_collection_and_field_is_coffeas(schema):
    actual, expected = sr.to_awkward(computed(ours(schema))), theirs(schema).layout
    assert set(actual.fields) == {x for x in expected.fields if not x.endswith(".offsets")}
    for name in actual.fields:
        kept = [x for x in expected[name].fields if is_compared(schema, name, x)]
        found = dict(leaves(actual[name].layout))
        for path, values in leaves(expected[name][kept] if kept else expected[name]):
            mine, other = found[path](), values()
            assert np.array_equal(mine, other, equal_nan=mine.dtype.kind == "f"), (name, path)


TABLES = [f"{x}{y}" for x in ("Jet", "FatJet") for y in ("PFCands", "SVs")]
TABLES += [f"Gen{x}{y}" for x in ("Jet", "FatJet") for y in ("Cands", "SVs")]
REFERENCES = {
    "physlite": """Electrons.trackParticle.d0 Electrons.trackParticles.z0
        Electrons.caloClusters.calE Muons.trackParticle.d0 Muons.combinedTrackParticle.z0
        Muons.extrapolatedMuonSpectrometerTrackParticle.phi""".split(),  # noqa: SIM905
    "pfnano": [
        *(f"{table}.jet.eta" for table in TABLES),
        *(f"{table}.{'sv' if 'SV' in table else 'pf'}.eta" for table in TABLES),
        *("Jet.constituents.pf.phi", "Jet.constituents.jet.pt", "FatJet.subjets.pt"),
        *("Muon.matched_jet.constituents.pt", "Electron.matched_gen.parent.pdgId"),
    ],
    "scouting": ["GenVisTau.parent.pt", "GenPart.parent.pt", "ScoutingPrimaryVertex.pos.z"],
}


@pytest.mark.parametrize("schema", REFERENCES)
def test_every_reference_is_coffeas(schema):
    events = ours(schema)
    for path, result in computed({x: at(events, x) for x in REFERENCES[schema]}).items():
        assert result.to_list() == at(theirs(schema), path).to_list(), path


@pytest.mark.parametrize(
    ("schema", "paths"),
    [
        ("physlite", "Jets.px Muons.energy GSFTrackParticles.eta InDetTrackParticles.energy"),
        ("delphes", "Jet.energy Jet.SoftDroppedP4_5.x EFlowPhoton.energy EFlowNeutralHadron.pz"),
        ("treemaker", "Jets.px JetsAK8.subjets.pz Tracks.referencePoint.phi"),
        ("scouting", "MET.px ScoutingMET.py ScoutingElectron.energy ScoutingPhoton.energy"),
    ],
)
def test_objects_are_coffeas_vectors(schema, paths):
    events = ours(schema)
    for path, result in computed({x: at(events, x) for x in paths.split()}).items():
        expected = ak.ravel(at(theirs(schema), path)).to_numpy()
        np.testing.assert_allclose(sr.ravel(result), expected, 1e-4, 1e-5, err_msg=path)


# As ATLAS's files list them, under MetaData/EventFormat.
TRUTH_KEYS = {
    13267281: "Photons",
    342174277: "Muons",
    368360608: "Neutrinos",
    375408000: "Taus",
    394100163: "Electrons",
    779635413: "Bottom",
}


def test_truth_relatives_are_those_of_the_branches():
    # coffea raises: it refuses particles with both a mass and an energy.
    @functools.cache
    def branch(kind, name):
        return tree_of("physlite")[f"Truth{kind}AuxDyn.{name}"].array().to_list()

    def found(links, row, name):
        if isinstance(links, list):
            return [found(each, row, name) for each in links]
        kind = links and TRUTH_KEYS.get(links["m_persKey"])
        return kind and branch(kind, name)[row][links["m_persIndex"]]

    def of_all(links, name):
        return [found(each, row, name) for row, each in enumerate(links)]

    events, actual, expected = ours("physlite"), [], []
    for kind in TRUTH_KEYS.values():
        particles = events[f"Truth{kind}"]
        actual += [particles.parents.barcode, particles.children.barcode]
        expected += [of_all(branch(kind, f"{x}Links"), "barcode") for x in ("parent", "child")]
    actual.append(events.TruthTaus.children.parents.px)
    expected.append(of_all(of_all(branch("Taus", "childLinks"), "parentLinks"), "px"))
    assert [x.to_list() for x in computed(actual)] == expected
    assert ak.count(expected[-1]) > 0


def test_memberwise_links_point_to_the_jets():
    events = ours("physlite")
    association = events.METAssoc_MET
    links, is_misc, jets = map(
        sr.to_awkward, computed([association.jetLink, association.isMisc, events.Jets.pt])
    )
    # There is an association for each jet, in order, and one for what is in no jet.
    assert links[is_misc == 0].m_persIndex.to_list() == ak.local_index(jets).to_list()
    assert len(set(ak.flatten(links[is_misc == 0].m_persKey))) == 1


def test_a_link_into_another_container_is_none():
    tree, name = tree_of("physlite"), "AnalysisMuonsAuxDyn.inDetTrackParticleLink"
    keys, indexes = (tree[name][f"{name}.m_pers{x}"].array() for x in ("Key", "Index"))
    # PrimaryVertices' links give the key of InDetTrackParticles. One muon has a forward track.
    vertex_keys = tree["PrimaryVerticesAuxDyn.trackParticleLinks"].array().m_persKey
    is_central = keys == ak.max(vertex_keys)
    assert ak.sum(~is_central & (keys != 0)) == 1
    expected = tree["InDetTrackParticlesAuxDyn.d0"].array()[indexes.mask[is_central]]
    assert computed(ours("physlite").Muons.inDetTrackParticle.d0).to_list() == expected.to_list()


def test_a_truth_container_that_was_dropped_is_an_error_only_if_linked_to():
    events = ours("physlite")
    some = events[["TruthTaus", "TruthElectrons", "TruthNeutrinos"]]
    expected = computed(events.TruthTaus.children.pdgId)
    assert computed(some.TruthTaus.children.pdgId).to_list() == expected.to_list()
    with pytest.raises(ValueError, match="the events have no TruthNeutrinos"):
        computed(events[["TruthTaus", "TruthElectrons"]].TruthTaus.children.pdgId)
    with pytest.raises(ValueError, match="lack childLinks"):
        _ = events.BornLeptons.children


def test_links_survive_selections_and_a_skim(tmp_path):
    def select(events):
        electrons = events[ak.num(events.Electrons) > 1].Electrons
        return ak.firsts(electrons[ak.argsort(electrons.eta)]).trackParticles.pt

    expected = select(theirs("physlite")).to_list()
    events = ours("physlite")[["Electrons", "GSFTrackParticles"]]
    events["GSFTrackParticles"] = events.GSFTrackParticles[:, ::-1]
    assert computed(select(events), "always").to_list() == expected
    sr.compute(sr.to_parquet(events, tmp_path), scheduler="sync")
    for schema in (None, "physlite"):
        assert computed(select(sr.from_parquet(tmp_path, schema=schema))).to_list() == expected
    electron = computed(events)[0].Electrons[0]
    assert electron.trackParticle.pt == theirs("physlite").Electrons.trackParticle.pt[0, 0]


def test_a_tracks_momentum_follows_a_change():
    tracks = ours("physlite").GSFTrackParticles
    expected = 2 * ak.flatten(theirs("physlite").GSFTrackParticles.p).to_numpy()
    for changed in (tracks * 2, sr.with_field(tracks, tracks.pt * 2, "pt")):
        np.testing.assert_allclose(computed(sr.flatten(changed.p)), expected, rtol=1e-5)


def test_constituents_are_the_rows_that_name_a_jet():
    pt, owners = (tree_of("pfnano")[f"FatJetPFCands_{x}"].array() for x in ("pt", "jetIdx"))
    places = ak.local_index(tree_of("pfnano")["FatJet_pt"].array())[:, ::-1]
    expected = [
        [pt[row][(owners[row] == place) & (pt[row] > 2)].to_list()[::-1] for place in places[row]]
        for row in range(len(pt))
    ]
    events = ours("pfnano")
    events["FatJet"] = events.FatJet[:, ::-1]
    events["FatJetPFCands"] = events.FatJetPFCands[events.FatJetPFCands.pt > 2][:, ::-1]
    assert computed(events.FatJet.constituents.pt, "always").to_list() == expected
    with pytest.raises(ValueError, match="no known place in 'Jet'"):
        _ = sr.with_name(events.FatJet, "Jet").constituents
    with pytest.raises(ValueError, match="the events have no JetPFCands"):
        _ = sr.from_root(public("root/nano_dy.root"), schema="nanoaod").Jet.constituents


def test_scouting_jets_find_their_generated_jets():
    index, pt = (tree_of("scouting")[x].array() for x in ("ScoutingJet_genJetIdx", "GenJet_pt"))
    expected = pt[index.mask[(index >= 0) & (index < ak.num(pt))]]
    assert computed(ours("scouting").ScoutingJet.matched_gen.pt).to_list() == expected.to_list()


def test_delphes_tracks_without_a_mass_are_massless():
    tracks = ours("delphes").Track
    pt, eta = (tree_of("delphes")[f"Track.{x}"].array() for x in ("PT", "Eta"))
    assert ak.almost_equal(sr.to_awkward(computed(tracks.energy)), pt * np.cosh(eta))
    assert "Flavor" not in ours("delphes").Particle.fields
    jets = ours("delphes", columns=["Jet.pt", "Jet.eta", "Jet.phi", "Jet.Area.fE"]).Jet
    assert jets.Area.fields == ["fE"]
    with pytest.raises(ValueError, match="no mass or energy"):
        _ = jets.energy


def test_delphes_collections_that_the_sample_lacks(tmp_path):
    def one(*values):
        return [[x] for x in values]

    columns = {"MissingET.MET": one(3.0, 4.0), "MissingET.Eta": one(1.0, 2.0)}
    columns |= {"MissingET.Phi": one(0.0, 0.0), "ScalarHT.HT": one(7.0, 8.0)}
    columns |= {"Rho.Rho": [[1.0, 2.0], [3.0, 4.0]]}
    columns |= {f"Vertex.{x}": [[k], []] for k, x in enumerate("XYZT")}
    columns |= {f"MyMuons.{x}": [[], [0.5]] for x in ("PT", "Eta", "Phi")}
    ak.to_parquet(ak.Array(columns), tmp_path / "a.parquet")
    events = computed(sr.from_parquet(tmp_path / "a.parquet", schema="delphes"))
    assert events.MissingET.px.to_list() == [3, 4]
    assert events.MissingET.p.to_list() == pytest.approx([3 * np.cosh(1), 4 * np.cosh(2)])
    assert events.ScalarHT.HT.to_list() == [7, 8]
    assert events.Rho.Rho.to_list() == columns["Rho.Rho"]
    assert events.Vertex.pz.to_list() == [[2], []]
    assert events.MyMuons.mass.to_list() == [[], [0]]


@pytest.mark.parametrize(
    ("schema", "path", "columns"),
    [
        ("physlite", "Muons.m", set()),
        ("physlite", "GSFTrackParticles.p", {"GSFTrackParticles.qOverP"}),
        (
            "physlite",
            "Muons.trackParticle.d0",
            {f"Muons.combinedTrackParticleLink.m_pers{x}" for x in ("Key", "Index")}
            | {"CombinedMuonTrackParticles.d0"},
        ),
        ("delphes", "Jet.pt", {"Jet.pt"}),
        ("delphes", "Event.Weight", {"Event.Weight"}),
        ("delphes", "Jet.Area.t", {"Jet.Area.fE"}),
        ("treemaker", "JetsAK8.pt", {"JetsAK8.pt"}),
        ("treemaker", "JetsAK8.subjets.pt", {"JetsAK8.subjets.pt", "JetsAK8.subjetsCounts"}),
        ("treemaker", "Tracks.referencePoint.x", {"Tracks.referencePoint.x"}),
        ("pfnano", "Jet.constituents.pt", {"JetPFCands.jetIdx", "JetPFCands.pt"}),
        ("scouting", "MET.pt", {"MET.fiducialGenPt"}),
    ],
)
def test_a_query_is_one_stage_that_reads_its_own_columns(schema, path, columns):
    result = at(ours(schema), path)
    # A collection's name stands for its lists' lengths.
    assert sr.necessary_columns(result) - {path.partition(".")[0]} == columns
    plan = str(sr.explain(result)).lower()
    assert "stage 2" not in plan
    assert "opaque" not in plan


@pytest.mark.parametrize(
    ("schema", "column", "path"),
    [
        ("physlite", "Muons.clusterLink", "Muons.clusterLink.m_persIndex"),
        ("delphes", "Jet.PT", "Jet.pt"),
        ("treemaker", "JetsAK8", "JetsAK8.subjets.ptD"),
    ],
)
def test_columns_and_defaults_take_the_names_that_are_seen(schema, column, path):
    name = column.partition(".")[0]
    events = ours(schema, columns=[column, f"{name}.new"], defaults={f"{name}.new": 7})
    expected = at(theirs(schema), path)
    assert events.fields == [name]
    assert computed(at(events, path)).to_list() == expected.to_list()
    assert computed(events[name].new).to_list() == [[7] * len(x) for x in expected.to_list()]


@pytest.mark.parametrize("schema", [*SAMPLES, "nanoaod"])
def test_the_schema_that_fits_is_suggested_and_its_coffea_class_selects_it(schema):
    path = public("root/nano_dy.root") if schema == "nanoaod" else path_of(schema)
    flat, hint = sr.from_root(path), f'try schema="{schema}"'
    assert hint in repr(flat)
    assert hint in CliRunner().invoke(main, ["inspect", path]).output
    assert "try schema" not in repr(flat[flat.fields[0]])
    name = SAMPLES[schema].coffea_class if schema in SAMPLES else "NanoAODSchema"
    cls = getattr(nanoevents, name)
    events = sr.from_root(path, schema=cls)
    by_name = opened(schema) if schema in SAMPLES else sr.from_root(path, schema=schema)
    assert events.type == by_name.type
    assert "try schema" not in repr(events)
    with pytest.raises(ValueError, match="no schema for <class"):
        sr.from_root(path, schema=type(name, (cls,), {}))


def test_other_trees_get_no_suggestion():
    assert "try schema" not in repr(sr.from_root(public("root/uproot-HZZ.root")))
    assert "try schema" not in repr(sr.from_root(path_of("pfnano"), "Runs"))


def test_a_run_takes_a_coffea_class():
    def analysis(events):
        return sr.sum(sr.num(events.JetsAK8.subjets, axis=2))

    fileset = {"a": [path_of("treemaker")]}
    result = sr.run(analysis, fileset, schema=nanoevents.TreeMakerSchema, scheduler="sync")
    assert result.outputs["a"] == ak.sum(tree_of("treemaker")["JetsAK8_subjetsCounts"].array())
