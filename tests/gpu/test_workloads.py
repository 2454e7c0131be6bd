"""Whole analyses on the CuPy backend, against NumPy."""

import os

import awkward as ak
import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import serrate as sr
from benchmarks.workloads import adl
from benchmarks.workloads.events import make
from serrate.backends.cuda import device
from tests.oracle import assert_same
from tests.test_workloads import adl_histogram, assert_same_histograms, ttbar_histograms

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cupy")]


@pytest.fixture(scope="module")
def events():
    return make(2_000, seed=1)


def on(backend, lazy):
    return sr.compute(lazy, scheduler="sync", backend=backend)[0]


def reference(lazy):
    with dask.config.set({"serrate.compile": "never"}):
        return on("numpy", lazy)


@pytest.mark.parametrize("query", adl.QUERIES)
def test_a_query_gives_numpys_values_and_histogram(query, events):
    source = sr.from_awkward(events, npartitions=2)
    lazy = adl.QUERIES[query](source), {query: adl_histogram(sr.hist.Hist, query, source)}
    (values, histograms), expected = on("cupy", lazy), reference(lazy)
    assert_same(values, sr.to_awkward(expected[0]), rel=1e-4)
    assert_same_histograms(histograms, expected[1])


def test_an_eager_query_stays_on_the_device(events):
    on_host = sr.from_awkward(events)
    result = adl.q6(sr.to_backend(on_host, "cupy"))
    assert sr.backend(result) == "cupy"
    assert_same(result, sr.to_awkward(adl.q6(on_host)), rel=1e-4)


def test_the_ttbar_analysis_gives_numpys_histograms_with_few_waits(events):
    lazy = ttbar_histograms(sr.hist.Hist, sr.from_awkward(events, npartitions=1))
    before = device.activity.launches, device.activity.synchronisations
    assert_same_histograms(on("cupy", lazy), reference(lazy))
    launches = device.activity.launches - before[0]
    waits = device.activity.synchronisations - before[1]
    assert 0 < waits <= 12 < launches / 20


def test_one_graph_runs_on_a_numpy_worker_and_a_cupy_worker(events, tmp_path):
    path = tmp_path / "events.parquet"
    ak.to_parquet(events, path, row_group_size=50, extensionarray=False)
    lazy = {"q4": adl_histogram(sr.hist.Hist, "q4", sr.from_parquet(path, rows_per_partition=50))}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(env={"CUDA_VISIBLE_DEVICES": visible}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        with_gpu, without = client.nthreads()
        client.run(lambda: os.environ.update(CUDA_VISIBLE_DEVICES=""), workers=[without])
        (actual,), report = sr.compute(lazy, scheduler=client, report=True)

    assert_same_histograms(actual, reference(lazy))
    assert {(x.worker, x.backend, x.device) for x in report.partitions} == {
        (with_gpu, "cupy", device.name()),
        (without, "numpy", "cpu"),
    }
    assert np.sum([x.rows for x in report.partitions]) == len(events)
