import json
import os
import time

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from tests.io.sources import public, same_rows
from tests.oracle import assert_same, computed, partitioned

EVENTS = ak.Array([{"x": k, "Jet": [{"pt": k + 0.5}] * (k % 3)} for k in range(12)])


@pytest.fixture(params=["parquet", "json", "root"])
def kind(request):
    return request.param


@pytest.fixture
def write(kind):
    return getattr(sr, f"to_{kind}")


@pytest.fixture
def read(kind):
    options = {"schema": "nanoaod"} if kind == "root" else {}
    return lambda paths: getattr(sr, f"from_{kind}")(paths, **options).compute().to_list()


@pytest.mark.parametrize("url", ["{}/skim", "memory://{}/skim"])
def test_a_skim_shares_its_pass_and_keeps_its_order(write, read, tmp_path, url):
    events, url = partitioned(EVENTS, 0, *range(2, 12)), url.format(tmp_path)
    skim = write(events[events.x % 4 != 3], url)
    assert not os.listdir(tmp_path)
    (files, total), report = sr.compute(skim, sr.sum(events.Jet.pt), report=True)
    assert len(report.partitions) == len(files) == 12
    assert total == ak.sum(EVENTS.Jet.pt)
    assert files == sorted(files)
    assert read(files) == read(url) == EVENTS[EVENTS.x % 4 != 3].to_list()


def test_a_compiled_skim_is_the_same(tmp_path):
    events = partitioned(EVENTS, 0, 5)
    files = computed(sr.to_parquet(events.Jet[events.Jet.pt > 4], tmp_path), "always")
    assert_same(sr.from_parquet(files).compute(), EVENTS.Jet[EVENTS.Jet.pt > 4])


def test_concatenated_sources_number_their_parts_in_turn(write, read, tmp_path):
    inner = sr.concatenate([partitioned(EVENTS, 3), sr.Array(EVENTS[:2])])
    whole = sr.concatenate([inner, partitioned(EVENTS[::-1], 5)])
    assert len(set(write(whole, tmp_path).compute())) == 5
    assert read(tmp_path) == ak.concatenate([EVENTS, EVENTS[:2], EVENTS[::-1]]).to_list()


def test_an_eager_array_is_written_at_once(write, read, tmp_path, kind):
    path = tmp_path / "new" / f"a.{kind}"
    assert write(sr.Array(EVENTS), path) == [str(path)]
    assert read(path) == EVENTS.to_list()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write(sr.Array(EVENTS[:1]), path)
    write(sr.Array(EVENTS[:1]), path, overwrite=True)
    assert read(path) == EVENTS[:1].to_list()


def test_overwriting_removes_stale_parts_and_nothing_else(write, read, tmp_path):
    first, *_ = write(partitioned(EVENTS, 3, 6, 9), tmp_path).compute()
    draft = tmp_path / f".{os.path.basename(first)}.{'0' * 32}.tmp"
    for path in (tmp_path / "notes.txt", tmp_path / "serrate-00000007.txt", draft):
        path.write_text("mine")
    with pytest.raises(FileExistsError, match="earlier write"):
        write(partitioned(EVENTS[:4], 2), tmp_path)
    files = write(partitioned(EVENTS[:4], 2), tmp_path, overwrite=True).compute()
    assert read(tmp_path) == EVENTS[:4].to_list()
    kept = {"notes.txt", "serrate-00000007.txt", *map(os.path.basename, files)}
    assert set(os.listdir(tmp_path)) == kept


def test_a_write_may_be_retried_but_not_take_the_place_of_another(write, read, tmp_path, kind):
    one, other = (write(partitioned(rows, 6), tmp_path) for rows in (EVENTS, EVENTS[::-1]))
    files = one.compute()
    os.remove(files[1])
    time.sleep(1.1 * (kind == "root"))  # ROOT files hold the second at which they were written.
    assert one.compute() == files
    with pytest.raises(FileExistsError, match="with other rows"):
        other.compute(scheduler="sync")
    assert read(tmp_path) == EVENTS.to_list()


def test_a_failed_write_leaves_only_its_marker(tmp_path):
    with pytest.raises(ValueError, match="branch 'x' has missing values"):
        sr.to_root(partitioned(ak.Array({"x": [1, None]})), tmp_path).compute()
    assert os.listdir(tmp_path) == ["_serrate-unfinished-root"]


def test_an_array_cannot_overwrite_its_own_files(tmp_path):
    sr.to_parquet(sr.Array(EVENTS), tmp_path)
    events = sr.from_parquet(tmp_path)
    for array in (events[events.x > 3], events.repartition(npartitions=2)):
        with pytest.raises(ValueError, match="it is read in the same computation"):
            sr.to_parquet(array, tmp_path, overwrite=True)


def test_the_same_write_has_the_same_key(tmp_path):
    events = partitioned(EVENTS, 6)
    keys = [sr.to_parquet(events, tmp_path / name).__dask_keys__() for name in "aab"]
    assert keys[0] == keys[1] != keys[2]


def test_writes_run_in_other_processes(tmp_path):
    files = sr.to_parquet(partitioned(EVENTS, 6), tmp_path).compute(
        scheduler="processes", num_workers=1
    )
    assert pq.read_table(files).to_pylist() == EVENTS.to_list()


@pytest.mark.parametrize("kind", ["parquet", "root"])
def test_a_nanoaod_skim_reads_back(write, kind, tmp_path):
    columns = ["Jet", "Muon", "MET", "PSWeight", "run", "HLT.Iso*", "LHE", "LHEPart", "L1Reco"]
    events = sr.from_root(public("root/nano_dy.root"), schema="nanoaod", columns=columns)
    skim = events[sr.num(events.Muon) > 0]
    files, expected = sr.compute(write(skim, tmp_path), skim)
    back = getattr(sr, f"from_{kind}")(files, schema="nanoaod").compute()
    assert back.type == expected.type
    assert same_rows(back.to_list(), expected.to_list())


def test_uproot_reads_the_branches(tmp_path):
    rows = ak.Array({"Jet": EVENTS.Jet, "MET": ak.zip({"pt": EVENTS.x}), "w": EVENTS.Jet.pt})
    rows["s"], rows["grid"] = ["é"] * 12, np.ones((12, 2, 3), np.float32)
    (path,) = sr.to_root(sr.Array(rows), tmp_path / "a:b", "dir/tree")
    branches = uproot.open({path: "dir/tree"}).arrays()
    assert branches.fields == ["nJet", "Jet_pt", "MET_pt", "nw", "w", "s", "grid"]
    assert_same(branches[["w", "s", "grid"]], rows[["w", "s", "grid"]])


NESTED = [
    ak.Array([{"j": [{"x": 1, "s": "a"}], "t": (1, b"b"), "o": None, "e": []}], with_name="Event"),
    ak.zip({"j": ak.Array([[{"x": 1}], []], with_name="Jet")}, depth_limit=1),
    ak.Array([{"o": {"z": 1, "w": None}}, {"o": None}, {"o": {"z": 2, "w": [3]}}]),
    ak.mask(ak.Array([[1], [2, 3], [4]]), [True, False, True]),
    ak.mask(ak.Array([{"x": [1], "s": "a"}, {"x": [2, 3], "s": "b"}]), [False, True]),
    ak.Array([(1, "a"), (2, "b")]),
    ak.Array({"r": np.arange(12).reshape(3, 2, 2), "t": np.arange(3).astype("M8[ms]")}),
    ak.mask(ak.Array(np.arange(6).reshape(3, 2)), [True, False, True]),
]


@pytest.mark.parametrize("array", NESTED, ids=lambda array: str(array.type))
def test_parquet_and_arrow_tables_keep_types(array, tmp_path):
    (path,) = ak.to_parquet(sr.Array(array), tmp_path / "a.parquet")
    assert_same(sr.from_parquet(path).compute(), array)
    assert_same(sr.from_arrow(ak.to_arrow_table(sr.Array(array))), array)
    assert_same(sr.from_arrow(ak.to_arrow_table(array)), array)
    assert_same(sr.from_arrow(ak.to_arrow(array)), ak.from_arrow(ak.to_arrow(array)))
    plain = ak.to_arrow(array, extensionarray=False)
    assert ak.to_arrow(sr.Array(array)).to_pylist() == plain.to_pylist()
    assert ak.from_parquet(path).to_list() == plain.to_pylist()


def test_parquet_has_no_times_in_seconds(tmp_path):
    times = np.arange(3).astype("M8[s]")
    back = sr.from_parquet(sr.to_parquet(sr.Array(times), tmp_path)).compute()
    assert_same(back, ak.Array(times.astype("M8[ms]")))


def test_json_text_is_awkwards():
    assert ak.to_json(sr.Array(EVENTS)) == ak.to_json(EVENTS)
    times = sr.Array(np.array(["2020-01-02T03:04:05.000000006"], "M8[ns]"))
    assert json.loads(sr.to_json(times)) == ["2020-01-02T03:04:05.000000006"]


@pytest.mark.parametrize(
    ("write", "rows", "fault"),
    [
        (sr.to_parquet, [1, "a"], "Parquet cannot hold"),
        (sr.to_json, [{"x": [1j]}], "JSON cannot hold complex128"),
        (sr.to_root, [1], "records with fields"),
        (sr.to_root, [{"a": [{"b": [1]}]}], "cannot hold var . int64 in branch 'a_b'"),
        (sr.to_root, [{"a": [1], "na": 1}], "two fields would make a branch named 'na'"),
    ],
)
def test_types_that_a_format_cannot_hold_are_refused_before_any_work(write, rows, fault, tmp_path):
    with pytest.raises((TypeError, ValueError), match=fault):
        write(partitioned(ak.Array(rows)), tmp_path)
