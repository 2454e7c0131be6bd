"""Groups inside groups, and fields that share a column."""

import awkward as ak
import pytest

import serrate as sr
from serrate.io import Group
from tests.oracle import computed

COLUMNS = {"run": [1, 2], "pt": [[1.5, 2.5], []], "x": [[3, 4], []], "y": [[5, 6], []]}


def arrange(columns):
    jets = Group({"pt": "pt", "PT": "pt", "vertex": Group({"x": "x", "y": "y"}, name="Point")})
    return {"event": Group({"run": "run", "jets": jets})}


@pytest.fixture
def read(tmp_path):
    sr.register_schema("nested", arrange)
    ak.to_parquet(ak.Array(COLUMNS), tmp_path / "a.parquet")
    return lambda **options: sr.from_parquet(tmp_path, schema="nested", **options).event


def test_groups_nest_in_records_and_in_collections(read):
    jets = [{"pt": 1.5, "PT": 1.5, "vertex": {"x": 3, "y": 5}}]
    jets += [{"pt": 2.5, "PT": 2.5, "vertex": {"x": 4, "y": 6}}]
    assert computed(read()).to_list() == [{"run": 1, "jets": jets}, {"run": 2, "jets": []}]
    assert computed(sr.num(read().jets)).to_list() == [2, 0]
    assert sr.necessary_columns(read().jets.vertex.y) == {"event.jets.vertex.y"}


def test_a_default_serves_every_field_of_its_column(read, tmp_path):
    ak.to_parquet(ak.Array(COLUMNS)[["run", "x"]], tmp_path / "b.parquet")
    jets = read(defaults={"event.jets.PT": 0.0, "event.jets.vertex.y": 9}).jets
    assert computed(jets.pt + jets.vertex.y).to_list() == [[6.5, 8.5], [], [9, 9], []]


def test_classes_are_given_by_name():
    with pytest.raises(TypeError, match="a list of names"):
        sr.register_schema("nested", arrange, classes=[Group])
