import warnings

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from benchmarks.workloads import adl
from benchmarks.workloads.events import make
from serrate.backends import registry
from serrate.backends.cpu.backend import NumpyBackend
from serrate.backends.cuda import presence
from serrate.backends.cuda.backend import CupyBackend
from serrate.execution.dask.job import bind
from serrate.execution.dask.submit import Tasks
from serrate.execution.plan.planner import make_plan
from serrate.execution.settings import Settings
from serrate.execution.worker import placement
from serrate.execution.worker import resources as worker

PROBLEM = "the driver is too old\nUpdate it."


@pytest.fixture
def gpu(monkeypatch):
    """Takes the CuPy backend's place, with its estimates, so that a test can say what there is."""

    class Pretender(CupyBackend):
        fault, present, setup, asked = None, True, 0, 0
        start, tile_bytes = NumpyBackend.start, 0

        def problem(self):
            self.asked += 1
            return self.fault

        def hardware_present(self):
            return self.present

        def device(self):
            return "pretend 0"

        def memory(self):
            return 2**34

        def setup_seconds(self, program, threads):
            return super().setup_seconds(program, threads) if self.setup is None else self.setup

    monkeypatch.setitem(registry._backends, "cupy", Pretender())
    monkeypatch.setattr(presence, "may_be_present", lambda: True)
    monkeypatch.setattr(placement, "_warned", {})
    monkeypatch.setattr(worker, "CPU_COUNT", 2)
    return registry._backends["cupy"]


@pytest.fixture(scope="module")
def events():
    return make(40_000, seed=1)


def choices(lazy):
    _, report = sr.compute(sr.sum(lazy), report=True, scheduler="sync")
    return {each.backend for each in report.partitions}, report.partitions[-1].reason


def test_auto_takes_the_gpu_only_for_work_that_repays_the_copies(gpu, events):
    rows = sr.from_awkward(events, npartitions=1)
    backends, reason = choices(adl.q3(rows))
    assert (backends, gpu.asked) == ({"numpy"}, 0)
    assert "in copies and launches" in reason
    backends, reason = choices(adl.q6(rows))
    assert backends == {"cupy"}
    assert reason.startswith("auto: the GPU should save about")


def test_auto_goes_by_the_lists_that_the_rows_really_have(gpu, events):
    short = sr.from_awkward(ak.with_field(events, events.Jet[:, :2], "Jet"), npartitions=1)
    assert choices(adl.q6(short))[0] == {"numpy"}


def test_auto_leaves_a_job_on_the_cpu_unless_it_repays_the_compiling(gpu, events, tmp_path):
    gpu.setup = None
    ak.to_parquet(events, path := tmp_path / "events.parquet", extensionarray=False)
    backends, reason = choices(adl.q6(sr.from_parquet(path)))
    assert (backends, gpu.asked) == ({"numpy"}, 0)
    assert reason.endswith("compiling included")
    gpu.setup = 0.03
    assert choices(adl.q6(sr.from_parquet([path] * 2)) + 1)[0] == {"numpy"}
    assert choices(adl.q6(sr.from_parquet([path] * 40)) + 2)[0] == {"cupy"}


def test_a_program_that_is_run_again_and_again_repays_its_compiling(gpu, events):
    gpu.setup, lazy = 0.03, adl.q6(sr.from_awkward(events, npartitions=1)) + 3
    chosen = [choices(lazy)[0] for _ in range(30)]
    assert (chosen[0], chosen[-1]) == ({"numpy"}, {"cupy"})


def test_a_fit_repays_its_compiling_although_its_stage_is_one_object(gpu, events):
    gpu.setup, lazy = 0.03, sr.sum(adl.q6(sr.from_awkward(events, npartitions=1)) + 4)
    plan, sources = make_plan(lazy._request().outputs)
    job = bind(plan, sources, {}, {"sum": len(plan.outputs)}, Settings(report=True), "fit")
    runs = [Tasks.of_jobs([job]).compute(scheduler="sync")[0] for _ in range(30)]
    assert [runs[k].report.partitions[0].backend for k in (0, -1)] == ["numpy", "cupy"]


def test_one_long_list_among_the_first_rows_does_not_pass_for_all(gpu):
    counts = np.ones(200_000, int)
    counts[5] = 120
    lists = sr.from_awkward(ak.unflatten(np.ones(counts.sum()), counts), npartitions=1)
    a, b, c = sr.unzip(sr.combinations(lists, 3))
    assert choices(sr.max(np.sin(a * b - c), axis=1))[0] == {"numpy"}


def test_a_worker_counts_only_its_share_of_a_job(cluster_client):
    assert worker.share_of_work() == 1
    assert cluster_client.submit(worker.share_of_work).result() == 0.5


def test_the_estimate_calls_no_function_and_hides_no_error(gpu, events):
    rows, calls = sr.from_awkward(events, npartitions=1), []
    choices(sr.map_items(lambda x: calls.append(len(x)) or x, rows.MET.pt, dtype="float32"))
    assert sum(calls) == len(events)
    with pytest.raises(IndexError, match="row"):
        choices(rows.Jet[rows.Jet.pt[:, 0] > 0].pt)


def places(size=1, **options):
    lists = sr.Array(np.ones((3 * size, 30))).repartition(npartitions=3)
    lazy = sr.sum(sr.combinations(sr.from_regular(lists), 2)["0"])
    (total,), report = sr.compute(lazy, report=True, scheduler="threads", **options)
    assert total == 3 * size * 435
    return {(each.backend, each.device, each.reason) for each in report.partitions}


def test_the_argument_comes_before_the_setting_and_that_before_auto(gpu):
    automatic = {("numpy", "cpu", "auto: too few rows to repay a GPU")}
    assert places() == automatic
    with dask.config.set({"serrate.backend": "numpy"}):
        assert places() == {("numpy", "cpu", "the setting serrate.backend")}
        assert places(backend="cupy") == {("cupy", "pretend 0", "the backend= argument")}
        assert places(backend="auto") == automatic


@pytest.mark.filterwarnings("error")
def test_auto_is_silent_without_a_gpu(gpu):
    assert {name for name, _, _ in places(10_000)} == {"cupy"}
    gpu.fault, gpu.present = PROBLEM, False
    assert places(10_000) == {("numpy", "cpu", "auto: there is no GPU")}


def test_auto_warns_once_about_a_gpu_that_it_cannot_use(gpu):
    gpu.fault = PROBLEM
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ((name, _, reason),) = places(10_000) | places(10_000)
    assert name == "numpy"
    assert "the driver is too old" in reason
    assert [str(x.message).endswith(PROBLEM) for x in caught if x.category is RuntimeWarning] == [
        True
    ]


def test_a_named_backend_never_falls_back(gpu):
    gpu.fault = PROBLEM
    with pytest.raises(sr.backends.BackendUnavailableError) as caught:
        places(backend="cupy")
    cause, place, remedy = str(caught.value).splitlines()
    assert cause == "the cupy backend cannot run: the driver is too old"
    assert place.startswith("  on worker process")
    assert remedy == "Update it."


def test_an_unknown_backend_lists_the_known_ones():
    with (
        dask.config.set({"serrate.backend": "tpu"}),
        pytest.raises(ValueError, match=r"serrate\.backend\nUse one of: 'cupy', 'jax', 'numpy'"),
    ):
        places()


def test_the_typetracer_runs_nothing():
    with pytest.raises(sr.backends.BackendUnavailableError, match="only records programs"):
        places(backend="typetracer")
