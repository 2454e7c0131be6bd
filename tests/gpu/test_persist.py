"""Partitions that stay on the GPU."""

import gc
import pickle

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from benchmarks.workloads.events import make
from serrate.backends.cuda import resident
from tests.oracle import assert_same
from tests.test_workloads import adl_histogram, assert_same_histograms

pytestmark = pytest.mark.gpu

ODD = ak.Array(
    {
        "maybe": [1.5, None, 3, 4, 5, 6],
        "name": ["a", "", "ccc", "d", "e", "f"],
        "when": np.arange(6).astype("M8[s]"),
        "either": [1, [2], 3, [], 5, 6],
    }
)


@pytest.fixture(scope="module")
def events():
    return sr.from_awkward(make(2_000, seed=1)[["MET", "Muon"]], npartitions=4)


def on_device(cupy):
    gc.collect()
    return cupy.get_default_memory_pool().used_bytes()


def query5(events, **options):
    (result,), report = sr.compute(
        {5: adl_histogram(sr.hist.Hist, "q5", events)}, report=True, **options
    )
    return result, {each.backend for each in report.partitions}


def test_later_passes_copy_only_their_results(events, simulator):
    kept = events.persist(backend="cupy")
    query5(kept)
    with simulator.counting() as used:
        actual, backends = query5(kept)
    assert_same_histograms(actual, query5(events, backend="numpy")[0])
    assert backends == {"cupy"}
    assert (used["uploads"], used["waits"]) == (0, 4)
    assert used["downloaded_bytes"] < 4 * 1000


def test_a_fit_uploads_nothing_but_its_parameters(events, simulator):
    kept = events.MET.pt.persist(backend="cupy")
    slopes = [sr.grad(lambda p, x=x: sr.sum((x - p) ** 2)) for x in (kept, events.MET.pt)]
    slopes[0](1.0)
    with simulator.counting() as used:
        actual = slopes[0](20.0)
    assert actual == pytest.approx(slopes[1](20.0), rel=1e-6)
    assert used["kernels"] > 0 == used["uploaded_bytes"]


@pytest.mark.parametrize("backend", ["cupy", "numpy", "auto"])
def test_any_type_comes_back_whole_on_any_backend(backend):
    lazy = sr.from_awkward(ODD, npartitions=3)
    kept = lazy[lazy.when != np.datetime64(2, "s")][:3].persist(backend="cupy")
    assert_same(kept.compute(backend=backend), ODD[[0, 1, 3]])
    assert sr.sum(sr.str.length(kept.name)).compute(backend=backend) == 2


def test_the_device_is_freed_with_the_array(events, cupy):
    before = on_device(cupy)
    kept = events.persist(backend="cupy")
    assert on_device(cupy) > before + 80_000
    del kept
    assert on_device(cupy) <= before


def test_partitions_that_do_not_fit_stay_on_the_host(cupy, limit_memory):
    values = sr.Array(np.arange(400_000)).repartition(npartitions=8)
    before = on_device(cupy)
    limit_memory(2_000_000)
    kept = values.persist(backend="cupy", scheduler="sync")
    assert 400_000 <= on_device(cupy) - before <= 2_000_000
    assert np.array_equal(kept.compute(scheduler="sync"), np.arange(400_000))


def test_a_tile_that_needs_the_room_moves_partitions_to_the_host(cupy, limit_memory):
    kept = sr.Array(np.arange(400_000)).repartition(npartitions=8).persist(backend="cupy")
    full = on_device(cupy)
    limit_memory(1000)
    assert np.array_equal((kept + 1).compute(scheduler="sync"), np.arange(400_000) + 1)
    assert 0 < full - on_device(cupy) < 3_200_000


def test_a_partition_is_cut_when_the_memory_limit_asks_for_it(events):
    kept = events.persist(backend="cupy")
    with dask.config.set({"serrate.memory-limit": 8000}):
        assert_same_histograms(query5(kept)[0], query5(events, backend="numpy")[0])


def test_a_bad_index_names_its_row():
    kept = sr.Array([[1, 2], [3, 4], [5, 6], [7]]).repartition(npartitions=2).persist("cupy")
    with pytest.raises(IndexError, match="in partition 1, row 1"):
        kept[:, 1].compute()


def test_what_dask_sends_or_spills_needs_no_gpu(events):
    kept = pickle.loads(pickle.dumps(events.persist(backend="cupy")))
    actual, backends = query5(kept)
    assert_same_histograms(actual, query5(events, backend="numpy")[0])
    assert backends == {"numpy"}


def test_on_a_cluster_the_partitions_stay_on_the_workers_gpus(events, cluster_client):
    kept = events.persist(backend="cupy", scheduler=cluster_client)
    actual, backends = query5(kept, scheduler=cluster_client)
    assert_same_histograms(actual, query5(events, backend="numpy")[0])
    assert "cupy" in backends
    assert sum(cluster_client.run(lambda: len(resident._here())).values()) == 4


def test_what_the_gpu_has_no_room_for_runs_on_the_host_and_evicts_nothing(limit_memory):
    values = np.linspace(0, 1, 20_000, endpoint=False)
    kept = sr.Array(values).repartition(npartitions=2).persist(backend="cupy")
    wide = sr.hist.Hist.new.Reg(1000, 0, 1).Reg(1000, 0, 1).Double().fill(kept, kept)
    limit_memory(2_000_000)
    (histogram,), report = sr.compute(wide, report=True, scheduler="sync")
    assert histogram.sum() == len(values)
    assert {x.reason for x in report.partitions} == {
        "auto: the GPU has too little memory for this stage"
    }
    with pytest.raises(MemoryError, match=r'(?s)GPU.* no room for the histograms.*backend="numpy"'):
        wide.compute(backend="cupy", scheduler="sync")
    _, report = sr.compute(sr.sum(kept), report=True, scheduler="sync")
    assert {each.backend for each in report.partitions} == {"cupy"}


def test_partitions_on_a_gpu_that_has_died_say_so(events, simulator):
    kept = events.persist(backend="cupy")
    with simulator.setting("is_broken", 1), pytest.raises(RuntimeError, match="Restart the worker"):
        sr.sum(kept.MET.pt).compute(scheduler="sync")
