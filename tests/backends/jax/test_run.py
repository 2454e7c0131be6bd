"""Stages on JAX: how often they compile, how they fail, and whole analyses."""

import os
import subprocess
import sys

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from benchmarks.workloads import adl, ttbar
from benchmarks.workloads.events import make
from serrate.backends.base import RunOptions
from serrate.backends.registry import backend_named
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.program import Program
from tests.ir.programs import FAILURE, Inputs, xp
from tests.oracle import partitioned
from tests.test_workloads import adl_histogram, assert_same_histograms

pytest.importorskip("jax")


def on(backend, output, scheduler="sync"):
    return sr.compute(output, backend=backend, scheduler=scheduler)[0]


def lists(counts):
    return ak.unflatten(np.arange(np.sum(counts), dtype=np.float64), counts)


def test_fifty_partitions_of_different_sizes_compile_a_handful_of_times(compilations):
    random = np.random.default_rng(0)
    edges = np.cumsum(np.geomspace(5, 30_000, 50).astype(int) + np.arange(50))
    data = lists(random.poisson(3, edges[-1]))

    def pairs(x):
        a, b = ak.unzip(ak.combinations(x[x % 7 > 0], 2))
        return ak.sum(b - a)

    lazy = pairs(partitioned(data, *edges[:-1].tolist()))
    assert on("jax", lazy, "threads") == pairs(data)
    assert 1 <= len(compilations) <= 5
    compilations.clear()
    assert on("jax", lazy, "threads") == pairs(data)
    assert compilations == []


def repeated(counts):
    """Return a program that repeats each position, with a check that truncation would fail."""
    inputs = Inputs()
    given, offsets, total = inputs.lists(counts)
    parents = xp.expand(offsets, total)
    sums = xp.accumulate(parents, xp.full(total, 1), 3)
    whole = xp.equal(xp.item(parents, xp.subtract(total, 1)), xp.subtract(given.length, 1))
    return Program([sums, xp.check(parents, whole, FAILURE)]), inputs


def test_an_overflow_discards_its_sums_and_its_checks():
    program, small = repeated([1, 1, 1])
    run = backend_named("jax").start(program, RunOptions())
    run.feed(small, 3)
    (parents,) = run.feed(repeated([5000, 0, 7])[1], 3)
    assert parents.tolist() == [0] * 5000 + [2] * 7
    with pytest.raises(CheckFailedError):
        run.feed(repeated([1, 1, 0])[1], 3)
    assert run.totals()[0].tolist() == [5001, 1, 8]


def test_a_tile_past_the_memory_limit_is_refused_before_it_is_compiled(compilations):
    program, inputs = repeated([2**40, 1, 1])
    run = backend_named("jax").start(program, RunOptions(memory_limit=2**20))
    with pytest.raises(TooLargeError):
        run.feed(inputs, 3)
    assert compilations == []
    assert run.tile_rows(3) == 1


def test_tiles_shrink_to_fit_the_memory_limit():
    data = lists([40] * 300)
    lazy = ak.sum(ak.combinations(partitioned(data), 2)["1"])
    with dask.config.set({"serrate.memory-limit": 2**21}):
        assert on("jax", lazy) == ak.sum(ak.combinations(data, 2)["1"])


def test_a_column_that_disagrees_with_its_counts_is_refused():
    inputs = Inputs()
    _, offsets, total = inputs.lists([2, 2])
    program = Program([xp.reduce("sum", inputs.buffer(np.arange(3.0), total), offsets)])
    with pytest.raises(ValueError, match="3 items where its counts promise 4"):
        backend_named("jax").start(program, RunOptions()).feed(inputs, 2)


def test_a_bad_index_gives_numpys_error():
    lazy = partitioned(lists([2, 3, 2, 2, 1, 2]), 3)[:, 1]
    messages = []
    for backend in ("numpy", "jax"):
        with pytest.raises(IndexError, match="row 4") as caught:
            on(backend, lazy)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_explain_shows_what_jax_leaves_to_the_host():
    x = partitioned(ak.Array([[4, 6], [9]]))
    lacking, plain = np.gcd(x, 6), x + 6
    texts = sr.explain(lacking), sr.explain(plain)
    assert "on the host under JAX: gcd (int64)" in texts[0]
    assert "under JAX" not in texts[1]
    assert on("jax", lacking + 1).to_list() == [[3, 7], [4]]


def test_jax_is_imported_late_and_its_settings_are_left_alone():
    script = """
import os, sys, awkward as ak, serrate as sr, serrate.backends.jax.backend
assert "jax" not in sys.modules
lazy = sr.sum(sr.from_awkward(ak.Array([2**40, 1]), npartitions=1))
assert sr.compute(lazy, backend="jax", scheduler="sync") == (2**40 + 1,)
assert not sys.modules["jax"].config.jax_enable_x64
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
if not os.fork():
    os._exit("forked" not in serrate.backends.jax.backend.JaxBackend().problem())
assert os.wait()[1] == 0
"""
    names = os.environ.keys() - {"XLA_PYTHON_CLIENT_PREALLOCATE", "JAX_ENABLE_X64"}
    subprocess.run(
        [sys.executable, "-c", script], check=True, env={k: os.environ[k] for k in names}
    )


@pytest.fixture(scope="module")
def events():
    return partitioned(make(2_000, seed=1), 1000)


@pytest.mark.parametrize("query", adl.QUERIES)
def test_a_query_gives_numpys_histogram(query, events):
    lazy = {query: adl_histogram(sr.hist.Hist, query, events)}
    assert_same_histograms(on("jax", lazy), on("numpy", lazy))


def test_the_ttbar_analysis_gives_numpys_histograms():
    # The generator's values lie on a grid. One event's MET is exactly the cut of 10, which the
    # analysis applies to hypot(10 cos, 10 sin): at any precision, rounding decides that.
    def off_the_grid(layout, **_):
        if layout.is_numpy and layout.dtype.kind == "f":
            return ak.contents.NumpyArray(layout.data.astype(np.float64) * (1 + 1e-6))
        return None

    def book(name, values, weight, *binning):
        lazy[name] = sr.hist.Hist.new.Reg(*binning).Weight().fill(values, weight=weight)

    lazy = {}
    ttbar.analyse(partitioned(ak.transform(off_the_grid, make(2_000, seed=1)), 1000), book, 1)
    actual, expected = on("jax", lazy), on("numpy", lazy)
    for name, histogram in expected.items():
        assert histogram.sum().value > 0
        for part in ("value", "variance"):
            ours, theirs = (x.view(flow=True)[part] for x in (actual[name], histogram))
            np.testing.assert_allclose(ours, theirs, rtol=1e-11, err_msg=name)


def test_one_graph_runs_on_a_numpy_worker_and_a_jax_worker(cluster_client):
    def choose(name):
        dask.config.set({"serrate.backend": name})

    chosen = dict(zip(cluster_client.nthreads(), ["numpy", "jax"], strict=True))
    for worker, name in chosen.items():
        cluster_client.run(choose, name, workers=[worker])
    events = partitioned(make(2_000, seed=1), *range(100, 2_000, 100))
    lazy = {"q4": adl_histogram(sr.hist.Hist, "q4", events)}
    (actual,), report = sr.compute(lazy, scheduler=cluster_client, report=True)

    assert_same_histograms(actual, on("numpy", lazy))
    assert {part.worker: part.backend for part in report.partitions} == chosen


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mask_as_a_factor_hides_no_nan(dtype):
    values, mask = np.array([np.nan, np.inf, -2, 3], dtype), np.array([False, False, False, True])
    rows = partitioned(ak.zip({"value": values, "mask": mask}))
    product = (rows["value"] * rows["mask"]).compute(backend="jax", scheduler="sync")
    with np.errstate(invalid="ignore"):
        assert str(product.tolist()) == str((values * mask).tolist())
