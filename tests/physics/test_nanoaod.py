import awkward as ak
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
import serrate.physics.nanoaod
from serrate.layouts.buffers import BufferKey
from tests.io.sources import chunks_of, keys_of, public, rows_of, same_rows, source_of


def flat(tmp_path, **columns):
    pq.write_table(pa.table(columns), tmp_path / "flat.parquet")
    return source_of(tmp_path / "flat.parquet", schema="nanoaod")


@pytest.mark.parametrize(
    "name",
    [
        "root/nano_dy.root",
        "root/nanoAOD_2015_CMS_Open_Data_ttbar.root",
        "root/Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0.root",
        "parquet/nano_dy.parquet",
    ],
)
def test_muons_are_the_muon_columns_zipped(name):
    path = public(name)
    if name.endswith("root"):
        columns = uproot.open(path)["Events"].arrays(filter_name="Muon_*")
    else:
        columns = ak.from_parquet(path, columns="Muon_*")
    fields = {name[5:]: columns[name] for name in columns.fields if name.startswith("Muon_")}
    expected = ak.zip(fields, with_name="Muon")
    source = source_of(path, schema="nanoaod", columns="Muon")
    assert str(source.type.contents["Muon"]) == str(expected.type.content)
    assert same_rows([row["Muon"] for row in rows_of(source)], expected.to_list())
    counts = BufferKey(("Muon",), "counts")
    assert chunks_of(source, [counts])[0][0].buffers[counts].tolist() == ak.num(expected).to_list()
    assert source.structure_columns([counts]) == ["nMuon"]


def test_every_branch_but_the_counters_has_a_place():
    path = public("root/nano_dy.root")
    source, branches = source_of(path, schema="nanoaod"), set(uproot.open(path)["Events"].keys())
    placed = {key.column.replace(".", "_") for key in keys_of(source) if key.role == "data"}
    assert branches - placed == {name for name in branches if name.startswith("n")}
    fields = source.type.contents
    assert (fields["MET"].record_name, fields["MET"].ndim) == ("MissingET", 1)
    assert str(fields["HLT"].contents["IsoMu24"]) == "bool"
    assert str(fields["PSWeight"]) == "var * float32"
    assert len(rows_of(source)) == 40


def test_nullable_columns_still_make_lists_of_records(tmp_path):
    source = flat(tmp_path, Jet_pt=[[1.0, None], []], Jet_id=[[1, 2], []])
    assert str(source.type) == "{Jet: var * Jet[pt: ?float64, id: ?int64]}"
    assert rows_of(source) == [{"Jet": [{"pt": 1.0, "id": 1}, {"pt": None, "id": 2}]}, {"Jet": []}]
    counts = BufferKey(("Jet",), "counts")
    assert chunks_of(source, [counts])[0][0].buffers[counts].tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"'Jet_pt' of .* has missing values"):
        rows_of(flat(tmp_path, Jet_pt=[[1.0], None]))


def test_siblings_of_other_lengths_are_named(tmp_path):
    source = flat(tmp_path, Jet_pt=[[], [1.0], []], Jet_eta=[[], [], [1.0]])
    with pytest.raises(ValueError, match=r"(?s)'Jet_pt' and 'Jet_eta'.*flat\.parquet, row 1"):
        rows_of(source)


def test_awkward_names_lose_no_column(tmp_path):
    columns = {"nP_rp": [1], "P_rp_xi": [[1]], "a": [1], "a_b": [1], "nJ": [1], "J_x": [[1]]}
    source = flat(tmp_path, **columns, J_sum=[1], nx=[1], x=[1], nM=[1], M_pt=[1])
    assert source.type.fields == ("P_rp", "a", "a_b", "J", "J_sum", "nx", "x", "nM", "M")


def test_a_counter_for_each_column_is_understood(tmp_path):
    source = flat(tmp_path, nJet_pt=[1], Jet_pt=[[1.0]], nJet_id=[1], Jet_id=[[2]])
    assert rows_of(source) == [{"Jet": [{"pt": 1.0, "id": 2}]}]


@pytest.mark.parametrize("schema", [None, "nanoaod"])
def test_a_skim_keeps_collections_whose_names_have_an_underscore(tmp_path, schema):
    multi = {"nProton_multiRP": [1, 0], "Proton_multiRP_xi": [[0.5], []]}
    single = {"nProton_singleRP": [2, 1], "Proton_singleRP_xi": [[1.0, 2.0], [3.0]]}
    pq.write_table(pa.table(multi | single), tmp_path / "flat.parquet")
    events = sr.from_parquet(tmp_path / "flat.parquet", schema="nanoaod")
    sr.to_parquet(events, tmp_path / "skim").compute(scheduler="sync")
    skim = sr.from_parquet(tmp_path / "skim", schema=schema)
    assert skim.type.content == events.type.content
    assert skim.compute(scheduler="sync").to_list() == [
        {"Proton_multiRP": [{"xi": 0.5}], "Proton_singleRP": [{"xi": 1.0}, {"xi": 2.0}]},
        {"Proton_multiRP": [], "Proton_singleRP": [{"xi": 3.0}]},
    ]


def test_a_field_with_a_counter_of_its_own_stays_in_its_collection(tmp_path):
    lists = {f"Electron_{name}": [[1.0], []] for name in ("pt", "mvaIso", "mvaIso_WP80")}
    source = flat(tmp_path, **lists, **{f"n{name}": [1, 0] for name in (*lists, "Electron")})
    electron = {"pt": 1.0, "mvaIso": 1.0, "mvaIso_WP80": 1.0}
    assert rows_of(source) == [{"Electron": [electron]}, {"Electron": []}]


def test_every_field_of_version_12_is_in_a_collection():
    path = public("root/nano_tt_v12.root")
    events = sr.from_root(path, schema="nanoaod")
    assert not [name for name in events.fields if "_" in name]
    expected = uproot.open(path)["Events"]["Electron_mvaIso_WP80"].array().to_list()
    assert events.Electron.mvaIso_WP80.compute(scheduler="sync").to_list() == expected
