"""Whole analyses, from files to histograms, agree with eager Awkward."""

import gc
from pathlib import Path

import awkward as ak
import dask
import hist
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
import vector

import serrate as sr
from benchmarks.agreement import unexplained_bins
from benchmarks.workloads import adl, ttbar
from benchmarks.workloads.events import make
from tests.oracle import assert_same, computed, partitioned

vector.register_awkward()

NANOAOD_FIELDS = {
    "Jet": [*adl.P4, "btagCSVV2", "jetId"],
    "Muon": [*adl.P4, "charge", "tightId", "pfRelIso04_all"],
    "Electron": [*adl.P4, "charge", "cutBased"],
    "MET": ["pt", "phi"],
}


@pytest.fixture(scope="module")
def events():
    return make(2_000, seed=1)


def expected_values(query, events):
    run = adl.QUERIES[query]
    if query != "q6":
        return run(events)
    # In float32, the vector package rounds enough to choose the wrong triplet in one event.
    return ak.enforce_type(run(ak.values_astype(events, np.float64)), run(events).type.content)


def write(events, path):
    ak.to_parquet(events, path, row_group_size=700, extensionarray=False)
    return path


def adl_histogram(hist_class, query, events):
    return hist_class.new.Reg(*adl.BINS).Double().fill(adl.QUERIES[query](events))


def ttbar_histograms(hist_class, events):
    booked = {}

    def book(name, values, weight, *binning):
        booked[name] = hist_class.new.Reg(*binning).Weight().fill(values, weight=weight)

    ttbar.analyse(events, book, n_syst=2)
    return booked


def all_histograms(hist_class, events):
    queries = {query: adl_histogram(hist_class, query, events) for query in adl.QUERIES}
    return queries | ttbar_histograms(hist_class, events)


def assert_same_histograms(actual, expected):
    assert list(actual) == list(expected)
    for name, histogram in expected.items():
        assert actual[name].axes == histogram.axes
        for part in (hist.Hist.values, hist.Hist.variances):
            ours, theirs = part(actual[name], flow=True), part(histogram, flow=True)
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, err_msg=name)


def read_with_uproot(path):
    with uproot.open(path) as file:
        tree = file["Events"]
        collections = {
            name: ak.zip({field: tree[f"{name}_{field}"].array() for field in fields})
            for name, fields in NANOAOD_FIELDS.items()
        }
        flat = {name: tree[name].array() for name in ["run", "event", "genWeight"]}
    return ak.zip(flat | collections, depth_limit=1)


def spoil_columns(path, keep):
    """Overwrite the pages of all but some columns."""
    metadata, data = pq.read_metadata(path), bytearray(Path(path).read_bytes())
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            parts = chunk.path_in_schema.split(".")
            if f"{parts[0]}.{parts[-1]}" not in keep:
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                size = chunk.total_compressed_size
                data[start : start + size] = b"\xff" * size
    Path(path).write_bytes(data)


@pytest.mark.parametrize("query", adl.QUERIES)
def test_a_query_gives_awkwards_values_and_type(query, events):
    run = adl.QUERIES[query]
    expected = expected_values(query, events)
    assert len(expected) > 0
    assert_same(run(sr.from_awkward(events)), expected, rel=1e-4)
    assert_same(computed(run(partitioned(events, 0, 900)), "always"), expected, rel=1e-4)


@pytest.mark.parametrize("query", adl.QUERIES)
def test_a_query_reads_its_own_columns_and_no_others(query, events, tmp_path):
    path = write(events, tmp_path / "events.parquet")
    spoil_columns(path, keep=adl.COLUMNS[query])
    with pytest.raises(OSError, match="thrift"):
        pq.read_table(path)

    lazy = adl_histogram(sr.hist.Hist, query, sr.from_parquet(path, rows_per_partition=700))
    assert sr.necessary_columns(lazy) == set(adl.COLUMNS[query])
    expected = hist.Hist.new.Reg(*adl.BINS).Double().fill(expected_values(query, events))
    assert_same_histograms({query: computed(lazy)}, {query: expected})


def test_what_was_read_is_freed_without_a_garbage_collection(events, tmp_path):
    lazy = adl_histogram(sr.hist.Hist, "q6", sr.from_parquet(write(events, tmp_path / "a.parquet")))
    gc.collect()
    before = pa.total_allocated_bytes()
    gc.disable()
    try:
        computed(lazy, "always")
        assert pa.total_allocated_bytes() <= before
    finally:
        gc.enable()


def test_the_ttbar_analysis_gives_awkwards_histograms(events):
    expected = ttbar_histograms(hist.Hist, events)
    assert all(histogram.sum().value > 0 for histogram in expected.values())
    for ours in (sr.from_awkward(events), partitioned(events, 900)):
        assert_same_histograms(computed(ttbar_histograms(sr.hist.Hist, ours), "never"), expected)


@pytest.mark.parametrize(
    "names",
    [["nanoAOD_2015_CMS_Open_Data_ttbar"], ["nano_dy", "nano_dy_empty"], ["nano_dy_empty"]],
    ids="+".join,
)
def test_every_analysis_runs_fused_on_a_cluster_over_nanoaod(names, data_folder, cluster_client):
    paths = [data_folder / "root" / f"{name}.root" for name in names]
    events = ak.concatenate([read_with_uproot(path) for path in paths])
    lazy = all_histograms(sr.hist.Hist, sr.from_root(paths, schema="nanoaod"))
    with dask.config.set({"serrate.compile": "always"}):
        (actual,), report = sr.compute(lazy, scheduler=cluster_client, report=True)

    assert_same_histograms(actual, all_histograms(hist.Hist, events))
    assert sum(partition.rows for partition in report.partitions) == len(events)
    assert {partition.worker for partition in report.partitions} <= set(cluster_client.nthreads())
    assert len(events) == 0 or any(part.compile_seconds > 0 for part in report.partitions)


@pytest.mark.parametrize("query", ["q1", "q5", "q6", "q7", "q8"])
def test_the_benchmark_notices_one_misplaced_event(query, events, tmp_path):
    paths = [write(events, tmp_path / "events.parquet")]
    expected = adl_histogram(hist.Hist, query, events).values()
    misplaced = expected.copy()
    misplaced[[20, 21]] += [1, -1]
    assert unexplained_bins(query, paths, expected, expected) == []
    assert unexplained_bins(query, paths, misplaced, expected) == [20, 21]
