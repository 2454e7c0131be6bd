"""A skim can stand in for its source: titles, counters, other trees, and RNTuples."""

import json
import shutil

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from tests.io.writing import skims
from tests.io.writing.skims import TITLES, joined, titles_of

FORMATS = ["ttree", "rntuple"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    return [skims.write(folder, seed) for seed in (1, 2)]


def selected(sources, schema="nanoaod"):
    events = sr.from_root(sources, "Events", schema=schema, rows_per_partition=skims.BASKET)
    return events[events.genWeight > 1.5]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("schema", ["nanoaod", None])
def test_a_skim_has_the_branches_and_titles_of_its_source(sources, schema, format, tmp_path):
    skim = selected(sources, schema)[["genWeight", *(["Jet"] if schema else ["nJet", "Jet_pt"])]]
    paths = sr.to_root(skim.repartition(2), tmp_path, format=format, compute=True)
    titles = titles_of(paths[1])
    assert titles.items() >= TITLES.items()
    assert "nJet_pt" not in titles
    weights, pts = (joined(sources, "Events", name) for name in ("genWeight", "Jet_pt"))
    expected = [pt for weight, pt in zip(weights, pts, strict=True) if weight > 1.5]
    assert joined(paths, "Events", "Jet_pt") == expected
    assert joined(paths, "Events", "nJet") == list(map(len, expected))
    assert sr.from_root(paths, schema="nanoaod").Jet.pt.__doc__ == TITLES["Jet_pt"]


def test_a_title_follows_the_values_and_not_the_name(sources, tmp_path):
    events = selected(sources[:1])
    jets = events.Jet[events.Jet.pt > 0.5]
    fields = {"genWeight": events.genWeight * 2, "w": events.genWeight, "Good": jets[["pt", "eta"]]}
    titles = titles_of(sr.to_root(sr.zip(fields, depth_limit=1), tmp_path, compute=True)[0])
    assert titles == {
        "genWeight": "genWeight/D",
        "w": TITLES["genWeight"],
        "nGood": TITLES["nJet"],
        "Good_pt": TITLES["Jet_pt"],
        "Good_eta": "Good_eta[nGood]/D",
    }


def test_a_title_stays_with_its_column_through_an_exchange(sources):
    events = selected(sources)
    assert events[sr.argsort(events.genWeight, axis=0)].Jet.pt.__doc__ == TITLES["Jet_pt"]
    fields = {"k": sr.num(events.Jet), "w": events.genWeight, "pt": events.Jet.pt}
    found = sr.join(fields["k"], sr.zip(fields, depth_limit=1), on="k")
    assert (found.w.__doc__, found.pt.__doc__) == (TITLES["genWeight"], TITLES["Jet_pt"])
    assert found.k.__doc__ == TITLES["nJet"]


def test_a_list_that_has_lost_items_gets_a_counter_of_its_own(sources, tmp_path):
    events = sr.from_root(sources[0], "Events")
    events["Jet_pt"] = events.Jet_pt[events.Jet_pt > 0.5]
    paths = sr.to_root(events, tmp_path, compute=True)
    pt = skims.events(1)["Jet"].pt
    assert joined(paths, "Events", "Jet_pt") == pt[pt > 0.5].to_list()
    assert joined(paths, "Events", "nJet") == ak.num(pt).to_list()


def test_a_field_may_be_the_counter_of_a_list_only_if_it_counts_it(tmp_path):
    paths = sr.to_root(sr.Array([{"na": 2, "a": [5, 6]}]), tmp_path / "good.root")
    assert joined(paths, "Events", "a") == [[5, 6]]
    with pytest.raises(ValueError, match="'na' must count 'a'"):
        sr.to_root(sr.Array([{"na": 1, "a": [5, 6]}]), tmp_path / "bad.root")


def test_parquet_keeps_titles_and_passes_them_on(sources, tmp_path):
    paths = sr.to_parquet(selected(sources[:1]), tmp_path / "a", compute=True)
    notes = json.loads(pq.read_schema(paths[0]).metadata[b"serrate"])
    assert (notes["version"], notes["titles"]["Jet.pt"]) == (1, TITLES["Jet_pt"])
    events = sr.from_parquet(paths)
    assert (events.Jet.__doc__, events.Jet.pt.__doc__) == (TITLES["nJet"], TITLES["Jet_pt"])
    assert titles_of(sr.to_root(events, tmp_path / "b", compute=True)[0]).items() >= TITLES.items()


@pytest.mark.parametrize(
    ("reshape", "format"),
    [
        (lambda x: x, "ttree"),
        (lambda x: x, "rntuple"),
        (lambda x: x[x.genWeight < 0], "ttree"),
        (lambda x: x.repartition(1), "ttree"),
        (lambda x: x.repartition(5), "ttree"),
        (lambda x: sr.concatenate([x, x]), "ttree"),
    ],
)
def test_each_row_of_the_other_trees_is_carried_once(sources, reshape, format, tmp_path):
    skim = reshape(selected(sources))
    paths = sr.to_root(skim, tmp_path, format=format, other_trees=True, compute=True)
    for tree, branch in [
        ("Runs", "Scale"),
        ("Runs", "run"),
        ("LuminosityBlocks", "luminosityBlock"),
    ]:
        assert joined(paths, tree, branch) == joined(sources, tree, branch)


def test_only_the_files_that_the_rows_come_from_give_their_trees(sources, tmp_path):
    def runs(rows, folder):
        paths = sr.to_root(rows, tmp_path / folder, other_trees="Runs", compute=True)
        return joined(paths, "Runs", "run")

    both, first, second = (selected(x) for x in (sources, sources[:1], sources[1:]))
    vetoed = first[~sr.isin(first.genWeight, second.genWeight)]
    assert runs(vetoed, "a") == runs(vetoed[sr.argsort(vetoed.genWeight)], "b") == [1, 1]
    assert runs(both.partitions[3:], "c") == [2, 2]
    assert runs(both[:1].repartition(rows_per_partition=5), "d") == [1, 1, 2, 2]
    with pytest.raises(ValueError, match=r"only some partitions of .*2\.root"):
        runs(both.partitions[:4], "e")
    for picked in (both, both.repartition(1), selected(sources[:1])):
        elsewhere = selected([shutil.copy(sources[1], tmp_path / "index.root")])
        with pytest.raises(ValueError, match=r"picked by .*index\.root but hold the values of"):
            runs(picked[sr.values_astype(elsewhere.genWeight * 0, "int64")], "f")


def test_a_rerun_tells_a_skim_with_other_trees_from_one_without(sources, tmp_path):
    def run(**options):
        def skim(events):
            return sr.to_root(events, tmp_path, **options)

        return sr.run(skim, {"a": sources[:1]}, tree="Events").outputs

    assert run(format="rntuple", other_trees=True) == run(format="rntuple", other_trees=True)
    with pytest.raises(FileExistsError):
        run(format="rntuple")


def test_other_trees_that_cannot_be_carried_are_refused_at_the_call(sources, tmp_path):
    events = selected(sources[:1])
    for rows, trees, fault in [
        (events, ["Run"], "has no tree 'Run'"),
        (events, ["Events"], "two trees would be named"),
        (events.compute(), True, "no telling which ROOT files"),
        (events.persist(), True, "no telling which ROOT files"),
    ]:
        with pytest.raises(ValueError, match=fault):
            sr.to_root(rows, tmp_path, other_trees=trees)
    assert not [*tmp_path.iterdir()]


def test_an_rntuple_holds_what_a_ttree_cannot(tmp_path):
    rows = [
        {"a.b": [[1.5], []], "c d:%": None, "tags": ["x", ""], "Jet": [{"hits": [1, 2]}]},
        {"a.b": [], "c d:%": 3, "tags": [], "Jet": []},
    ]
    (path,) = sr.to_root(sr.Array(rows), tmp_path / "a", format="rntuple")
    assert joined([path], "Events", "a:b") == [row["a.b"] for row in rows]
    expected = [
        {"a.b": [[1.5], []], "c d:%": None, "tags": ["x", ""], "nJet": 1, "Jet_hits": [[1, 2]]},
        {"a.b": [], "c d:%": 3, "tags": [], "nJet": 0, "Jet_hits": []},
    ]
    # What was read is written back as it is, with no option.
    back = sr.from_root(sr.to_root(sr.from_root(path), tmp_path / "b", compute=True))
    assert back[list(expected[0])].compute().to_list() == expected
    with pytest.raises(TypeError, match="an RNTuple cannot hold datetime64"):
        sr.to_root(sr.Array({"t": np.zeros(1, "M8[s]")}), tmp_path / "c", format="rntuple")


def test_an_array_of_records_is_a_vector_since_root_reads_no_other(tmp_path):
    rows = ak.to_regular(ak.Array([{"a": [[{"x": 1}, {"x": 2}]]}]), axis=2)
    (path,) = sr.to_root(rows, tmp_path, format="rntuple")
    assert str(sr.from_root(path).a.type.content) == "var * var * {x: int64}"
    assert joined([path], "Events", "a") == rows.a.to_list()


def test_nested_lists_of_ones_own_need_the_format_to_be_named(sources, tmp_path):
    events = sr.from_root(sources[0], "Events")
    events["nested"] = sr.singletons(events.Jet_pt, axis=1)
    with pytest.raises(TypeError, match='pass format="rntuple"'):
        sr.to_root(events, tmp_path)


def test_a_ttree_keeps_its_titles_as_it_grows(sources, tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.root.writer._EXPECTED_BASKETS", 1)
    monkeypatch.setattr("serrate.io.root.writer.RootFormat.group_rows", 7)
    events = sr.from_root(sources[0], "Events")
    (path,) = sr.to_root(events, tmp_path, other_trees="Runs", compute=True)
    assert titles_of(path) == titles_of(sources[0])
    assert joined([path], "Events", "Jet_eta") == joined(sources[:1], "Events", "Jet_eta")
    with uproot.open(path) as file:
        assert file["Events"]["Jet_pt"].num_baskets == 5
