import awkward as ak
import numpy as np
import pytest
import uproot

import serrate as sr
from serrate.io import stored
from serrate.layouts.buffers import BufferKey, Items
from tests.io.sources import chunks_of, keys_of, overwrite, public, rows_of, same_rows, source_of

RNTUPLE = "Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0"
EVENTS = ak.Array([{"Jet": [{"pt": k + 0.5, "id": k}] * (k % 3), "x": k} for k in range(12)])


def write_tree(path, events=EVENTS, step=4, name="Events"):
    with uproot.recreate(path) as file:
        tree = file.mktree(name, {field: events[field].type.content for field in events.fields})
        for start in range(0, len(events), step):
            tree.extend({field: events[field][start : start + step] for field in events.fields})
    return path


@pytest.mark.parametrize(
    "name",
    [
        "nanoAOD_2015_CMS_Open_Data_ttbar",
        "nano_dimuon",
        "nano_dy",
        "nano_dy_empty",
        "scouting_nano",
        "uproot-HZZ",
        RNTUPLE,
    ],
)
def test_public_files_read_as_in_uproot(name):
    path = public(f"root/{name}.root")
    source = source_of(path, rows_per_partition=500)
    with uproot.open(path) as file:
        expected = file["events" if name == "uproot-HZZ" else "Events"].arrays()
    assert str(source.type) == str(expected.type.content)
    assert same_rows(rows_of(source), expected.to_list())


def test_strings_and_fixed_size_arrays_read_as_in_uproot(tmp_path):
    events = ak.zip({"s": ["a", "", "bc"], "m": np.arange(12.0).reshape(3, 2, 2)}, depth_limit=1)
    source = source_of(write_tree(tmp_path / "a.root", events, step=2))
    assert str(source.type) == "{s: string, m: 2 * 2 * float64}"
    assert rows_of(source) == events.to_list()


@pytest.mark.parametrize("most", [1, 3, 9])
def test_chunks_need_not_line_up_with_baskets(tmp_path, monkeypatch, most):
    monkeypatch.setattr(stored, "CHUNK_ROWS", most)
    path = write_tree(tmp_path / "a.root")
    assert max(chunk.rows for chunk in chunks_of(source_of(path))[0]) <= 2 * most
    assert rows_of(source_of(path)) == uproot.open(path)["Events"].arrays().to_list()


def test_files_are_cut_between_baskets(tmp_path):
    source = source_of(write_tree(tmp_path / "a.root"), rows_per_partition=1)
    assert [(part[0].first_row, part[0].rows) for part in chunks_of(source)] == [
        (0, 4),
        (4, 4),
        (8, 4),
    ]


@pytest.mark.parametrize(
    ("columns", "schema", "with_values", "keep"),
    [
        ("Jet_pt", None, True, "Jet_pt"),
        ("Jet_pt", None, False, "nJet"),
        ("Jet.pt", "nanoaod", True, "Jet_pt"),
        ("Jet.pt", "nanoaod", False, "nJet"),
    ],
)
def test_unneeded_branches_may_be_garbage(tmp_path, columns, schema, with_values, keep):
    path = write_tree(tmp_path / "a.root")
    with uproot.open(path) as file:
        ranges = [
            (start, stop - start)
            for branch in file["Events"].branches
            for _, (start, stop) in branch.entries_to_ranges_or_baskets(0, 12)
            if branch.name != keep
        ]
    overwrite(path, ranges)
    source = source_of(path, columns=columns, schema=schema)
    keys = keys_of(source)[: 1 + with_values]
    [[chunk]] = chunks_of(source, keys)
    expected = [ak.num(EVENTS.Jet).to_list(), ak.flatten(EVENTS.Jet.pt).to_list()]
    assert [chunk.buffers[key].tolist() for key in keys] == expected[: len(keys)]
    assert list(source.structure_columns(keys)) == ([] if with_values else ["nJet"])
    with pytest.raises(OSError, match=r"cannot read .*a\.root"):
        chunks_of(source_of(path))


def test_a_negative_counter_is_refused(tmp_path):
    events = ak.zip({"nA": np.int32([1, -1]), "A_x": [[1.0], []]}, depth_limit=1)
    source = source_of(write_tree(tmp_path / "a.root", events), schema="nanoaod")
    with pytest.raises(OSError, match=r"a\.root: column 'nA' gives a list an impossible length"):
        chunks_of(source, [BufferKey(("A",), "counts")])


def test_an_rntuple_is_read_by_cluster_and_by_leaf(tmp_path):
    events = ak.with_field(EVENTS, ["a", None, "bc"] * 4, "s")
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("ntuple", events[:5]).extend(events[5:])
    source = source_of(tmp_path / "a.root", rows_per_partition=6)
    assert source.npartitions == 2
    assert rows_of(source) == events.to_list()

    with uproot.open(tmp_path / "a.root") as file:
        ntuple = file["ntuple"]
        wanted = {ntuple["Jet"].field_id, ntuple["Jet.pt"].field_id}
        others = [
            (page.locator.offset, page.locator.num_bytes)
            for cluster in ntuple.page_link_list
            for record, link in zip(ntuple.column_records, cluster, strict=True)
            for page in link.pages
            if record.field_id not in wanted
        ]
    overwrite(tmp_path / "a.root", others)
    source = source_of(tmp_path / "a.root", rows_per_partition=6)
    pt = BufferKey(("Jet", Items(), "pt"), "data")
    parts = chunks_of(source, [BufferKey(("Jet",), "counts"), pt])
    found = np.concatenate([chunk.buffers[pt] for [chunk] in parts])
    assert found.tolist() == ak.flatten(events.Jet.pt).to_list()
    with pytest.raises(OSError, match=r"cannot read .*a\.root"):
        rows_of(source)


def test_a_later_file_is_widened_or_named(tmp_path):
    def write(name, **columns):
        return write_tree(tmp_path / f"{name}.root", ak.zip(columns))

    first = write("a", x=np.int64([1]))
    paths = [first, write("b", y=[0.5], x=np.uint8([2]))]
    assert sr.from_root(paths).x.compute().to_list() == [1, 2]
    with pytest.raises(ValueError, match=r"column 'y' of .*a\.root is absent"):
        sr.from_root(paths).compute()
    filled = sr.from_root(paths, defaults={"y": -1.0})
    assert filled.compute().to_list() == [{"x": 1, "y": -1.0}, {"x": 2, "y": 0.5}]
    with pytest.raises(ValueError, match=r"column 'x' of .*c\.root is absent"):
        sr.from_root([first, write("c", y=[0.5])]).x.compute()


def test_the_tree_is_the_only_one_or_events_or_must_be_named(tmp_path):
    def write(*names):
        with uproot.recreate(tmp_path / "a.root") as file:
            for k, name in enumerate(names):
                file.mktree(name, {"x": np.int64}).extend({"x": np.array([k])})
        return tmp_path / "a.root"

    assert rows_of(source_of(write("folder/only"))) == [{"x": 0}]
    assert rows_of(source_of(write("Runs", "Events"))) == [{"x": 1}]
    assert rows_of(source_of(write("one", "folder/two"), "folder/two")) == [{"x": 1}]
    with pytest.raises(ValueError, match=r"(?s)has 2 trees.*\['folder/two', 'one'\]"):
        source_of(tmp_path / "a.root")
    with pytest.raises(ValueError, match="no tree named 'three'"):
        source_of(tmp_path / "a.root", "three")
