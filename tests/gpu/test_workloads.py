"""Whole analyses on the CuPy backend, against NumPy."""

import shutil

import dask
import pytest
from distributed import Client

import serrate as sr
from benchmarks.gpu.jobs import Files
from benchmarks.ttbar import ALL_VARIATIONS, differences
from benchmarks.workloads import adl
from benchmarks.workloads.events import make
from serrate.cli._cluster import local_cluster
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


def test_the_ttbar_analysis_gives_numpys_histograms(events):
    lazy = ttbar_histograms(sr.hist.Hist, sr.from_awkward(events, npartitions=1))
    assert_same_histograms(on("cupy", lazy), reference(lazy))


@pytest.fixture(scope="module")
def mixed_cluster():
    """A client of two workers, one set to CuPy and one to NumPy."""
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        for worker, name in zip(client.nthreads(), ["cupy", "numpy"], strict=True):
            client.run(
                lambda x: dask.config.set({"serrate.backend": x}) and None, name, workers=[worker]
            )
        yield client


@pytest.fixture(scope="module")
def nanoaod(data_folder, tmp_path_factory):
    """Each file of simulated NanoAOD several times, so that both workers have some to do."""
    folder = tmp_path_factory.mktemp("nanoaod")
    names = ["nanoAOD_2015_CMS_Open_Data_ttbar", "nano_dy", "nano_tt_v12"]
    return {
        name: [
            shutil.copy(data_folder / "root" / f"{name}.root", folder / f"{name}{k}.root")
            for k in range(6)
        ]
        for name in names
    }


def test_the_adl_queries_run_on_both_workers(mixed_cluster, nanoaod):
    pytest.importorskip("mplhep")  # The example also plots.
    from examples.adl import queries

    lazy = {
        f"{name}/{query}": histogram
        for name, paths in nanoaod.items()
        for query, histogram in queries(sr.from_root(paths, schema="nanoaod")).items()
    }
    (actual,), report = sr.compute(lazy, scheduler=mixed_cluster, report=True)
    assert_same_histograms(actual, reference(lazy))
    assert sum(histogram.sum() for histogram in actual.values()) > 10_000
    assert len({(each.worker, each.backend) for each in report.partitions}) == 2
    assert {each.backend for each in report.partitions} == {"cupy", "numpy"}


def test_the_ttbar_example_runs_on_both_workers(mixed_cluster, nanoaod, data_folder, tmp_path):
    from examples import ttbar

    # No real event passes the cuts, so synthetic ones fill the histograms.
    fileset = Files(tmp_path, 500, copies=4).fileset()
    metadata = fileset["ttbar"]["metadata"]
    metadata["variations"] = ALL_VARIATIONS
    metadata["jets"] = {
        "path": str(data_folder / "corrections" / "jet_jerc_Summer22_V3.json.gz"),
        "jec_tag": "Summer22_22Sep2023_V3",
        "data_type": "MC",
        "jet_type": "AK4PFPuppi",
        "unc_sources": ["Total"],
        "jer_tag": "Summer22_22Sep2023_JRV1",
    }
    for name in ("nanoAOD_2015_CMS_Open_Data_ttbar", "nano_dy"):
        fileset[name] = {"files": list(map(str, nanoaod[name])), "metadata": metadata}
    actual = sr.run(ttbar.analyse, fileset, scheduler=mixed_cluster, **ttbar.options)
    expected = sr.run(ttbar.analyse, fileset, scheduler="sync", backend="numpy", **ttbar.options)
    assert not list(differences(actual.outputs, expected.outputs, 1e-6))
    assert expected.outputs["ttbar"]["cutflow"]["b tag"] > 200
    assert set(actual.report.backends) == {"cupy", "numpy"}
