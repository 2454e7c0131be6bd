import sys

import awkward as ak
import numpy as np
import pytest
import uproot

import serrate as sr
from tests.io.sources import public


@pytest.fixture
def two_trees(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for name, value in (("one", 1), ("two", 2)):
            file.mktree(name, {"x": np.int64}).extend({"x": np.array([value])})
    return tmp_path / "a.root"


def test_each_path_may_name_its_tree(two_trees):
    assert sr.from_root([f"{two_trees}:two", two_trees], "one").x.compute().to_list() == [2, 1]
    assert sr.from_root({two_trees: "two"}).x.compute().to_list() == [2]


def test_parquet_computes_to_what_was_written(tmp_path):
    events = ak.Array([{"Jet": [{"pt": k, "id": None if k % 2 else 1}] * k} for k in range(6)])
    ak.to_parquet(events, tmp_path / "a.parquet", row_group_size=2)
    lazy = sr.from_parquet(tmp_path, rows_per_partition=2)
    assert lazy.compute().to_list() == events.to_list()
    assert sr.necessary_columns(lazy.Jet.pt) == {"Jet.pt"}


def test_necessary_columns_have_the_names_that_the_schema_gives():
    events = sr.from_root(public("root/nano_dy.root"), schema="nanoaod")
    assert sr.necessary_columns(events.Jet.pt, events.MET.phi) == {"Jet.pt", "MET.phi"}


def test_a_user_can_register_a_schema():
    def arrange(columns):
        return {"Muon": sr.io.Group({"px": "Muon_Px", "q": "Muon_Charge"}, counter="NMuon")}

    sr.register_schema("hzz muons", arrange, finish=lambda events: events.Muon)
    path = public("root/uproot-HZZ.root")
    muons = sr.from_root(path, schema="hzz muons", rows_per_partition=1000).compute()
    columns = uproot.open(path)["events"].arrays(["Muon_Px", "Muon_Charge"])
    assert muons.to_list() == ak.zip({"px": columns.Muon_Px, "q": columns.Muon_Charge}).to_list()


def test_mistakes_in_the_arguments_are_explained(two_trees):
    with pytest.raises(ValueError, match=r"(?s)no schema named 'nano'.*nanoaod"):
        sr.from_root(two_trees, "one", schema="nano")
    sr.register_schema("needs y", lambda columns: {"y": "y"})
    with pytest.raises(ValueError, match="the schema needs column 'y'"):
        sr.from_root(two_trees, "one", schema="needs y")
    with pytest.raises(ValueError, match="no file was given"):
        sr.from_parquet([])
    with pytest.raises(TypeError, match="a path must be a string"):
        sr.from_parquet(3)


def test_a_missing_uproot_names_the_extra(two_trees, monkeypatch):
    monkeypatch.setitem(sys.modules, "uproot", None)
    with pytest.raises(ImportError, match=r"serrate\[root\]"):
        sr.from_root(two_trees)
