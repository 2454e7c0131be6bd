import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr

PT = ak.Array([[1.0, 2.0], [], [3.0]])


@pytest.fixture(params=["root", "parquet"])
def read(request, tmp_path):
    """Read flat files by name: "old" lacks a trigger, a jet field and a collection of "new"."""
    old = {"Jet": ak.zip({"pt": PT}), "HLT_A": np.ones(3, bool)}
    new = {"Jet": ak.zip({"pt": PT, "btag": PT / 4}), "Gen": ak.zip({"pt": PT, "id": PT})}
    new |= {"HLT_A": np.ones(3, bool), "HLT_B": np.ones(3, bool)}
    for name, columns in {"old": old, "new": new}.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            types = {key: ak.Array(value).type.content for key, value in columns.items()}
            file.mktree("Events", types).extend(columns)
        flat = uproot.open(tmp_path / f"{name}.root")["Events"].arrays()
        ak.to_parquet(flat, tmp_path / f"{name}.parquet")
    reader = getattr(sr, f"from_{request.param}")
    return lambda *names, **options: reader(
        [tmp_path / f"{name}.{request.param}" for name in names], schema="nanoaod", **options
    )


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
@pytest.mark.parametrize("dot", [".", "_"])
def test_an_absent_column_is_filled(read, order, dot):
    events = read(*order, defaults={f"HLT{dot}B": False, f"Jet{dot}btag": -1.0})
    passed = {"old": [False] * 3, "new": [True] * 3}
    tags = {"old": [[-1, -1], [], [-1]], "new": (PT / 4).to_list()}
    assert events.HLT.B.compute().to_list() == passed[order[0]] + passed[order[1]]
    assert events.Jet.btag.compute().to_list() == tags[order[0]] + tags[order[1]]
    assert events.Jet.compute().btag.to_list() == tags[order[0]] + tags[order[1]]
    assert sr.num(events.Jet).compute().to_list() == [2, 0, 1] * 2


def test_a_whole_collection_may_have_a_default(read):
    events = read("new", "old", defaults={"Gen": [], "Jet": []})
    assert events.Gen.pt.compute().to_list() == [*PT.to_list(), [], [], []]
    with pytest.raises(ValueError, match=r"'Jet_btag' of .*old.* is absent"):
        events.Jet.btag.compute()


def test_none_makes_a_column_optional(read):
    events = read("new", "old", defaults={"Jet.btag": None})
    assert events.Jet.btag.compute().to_list()[2:] == [[0.75], [None, None], [], [None]]


def test_with_no_default_the_error_names_file_column_and_remedy(read):
    with pytest.raises(ValueError, match=r"'HLT_B' of .*old.* is absent\n.*defaults=\{'HLT_B'"):
        read("new", "old").HLT.B.compute()


def test_a_default_must_fit_its_column(read):
    with pytest.raises(TypeError, match=r"the default 0\.5 does not fit column 'HLT\.B'"):
        read("new", defaults={"HLT.B": 0.5})


def test_arrays_with_other_defaults_are_not_confused(read):
    both = [read("old", defaults={"w": value}).w for value in (1.0, 2.0)]
    assert [each.to_list() for each in sr.compute(*both)] == [[1] * 3, [2] * 3]


@pytest.mark.parametrize("step", [1, -1])
def test_nested_fields_are_filled(tmp_path, step):
    rows = [{"Jet": [{"pt": 1.0}]}, {"Jet": [{"pt": 2.0, "tag": "b"}], "HLT": {"B": True}}]
    paths = [tmp_path / "old.parquet", tmp_path / "new.parquet"]
    for path, row in zip(paths, rows, strict=True):
        pq.write_table(pa.Table.from_pylist([row]), path)
    events = sr.from_parquet(paths[::step], defaults={"Jet.tag": "none", "HLT.B": False})
    assert events.Jet.tag.compute().to_list() == [["none"], ["b"]][::step]
    assert events.HLT.B.compute().to_list() == [False, True][::step]


def test_a_default_of_none_makes_a_column_an_option(tmp_path):
    ak.to_parquet(ak.Array({"x": [1, 2]}), tmp_path / "a.parquet")
    ak.to_parquet(ak.Array({"y": [3]}), tmp_path / "b.parquet")
    assert sr.from_parquet(tmp_path, defaults={"x": None}).x.compute().to_list() == [1, 2, None]
