"""Waits, streams, failures and memory in the CuPy backend."""

import threading
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from serrate.backends.cuda import device
from serrate.backends.cuda.engine import DeviceEngine
from serrate.backends.cuda.executable import DeviceCode
from serrate.backends.cuda.kernels.kernel import Kind
from serrate.backends.cuda.launches import extent_of
from serrate.backends.cuda.submission import Submission
from serrate.backends.driver import prepared
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import FLOAT
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from tests.gpu.helpers import run, start
from tests.ir.programs import FAILURE, Inputs, xp

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cupy")]


@pytest.fixture
def tiles(monkeypatch):
    """The rows of each tile that the device is given."""
    seen, run = [], DeviceEngine.run
    monkeypatch.setattr(DeviceEngine, "run", lambda *x: seen.append(x[-1]) or run(*x))
    return seen


def test_lengths_and_checks_and_histograms_share_one_copy_and_one_wait(simulator):
    inputs = Inputs()
    _, _, total = inputs.lists([4, 0, 6])
    x = inputs.buffer(np.arange(10), total)
    checked = xp.take(xp.constant(np.arange(10)), xp.check(x, xp.less(x, 99), FAILURE))
    kept = [xp.take(x, xp.positions(xp.greater(checked, cut))) for cut in range(8)]
    running = start([xp.accumulate(each, each, 10) for each in kept])
    running.feed(inputs, 3)
    with simulator.counting() as used:
        running.feed(inputs, 3)
        sums = [total.sum() for total in running.totals()]
    assert (used["uploads"], used["waits"], used["fills"]) == (1, 1, 1)
    assert sums == [2 * sum(range(k + 1, 10)) for k in range(8)]


def test_results_that_are_buffers_take_one_more_wait(simulator):
    inputs = Inputs()
    x = inputs.buffer(np.arange(10))
    with simulator.counting() as used:
        results = run([xp.positions(xp.greater(x, cut)) for cut in range(5)], inputs)
    assert used["waits"] == 2
    assert [len(result) for result in results] == [9, 8, 7, 6, 5]


def repeating(inputs):
    """Return each position as often as its count, a histogram of those, and their sum."""
    _, offsets, total = inputs.lists([])
    parents = xp.expand(offsets, total)
    return [parents, xp.sum(parents), xp.accumulate(parents, xp.full(total, 1), 3)]


def test_a_tile_that_overflows_is_run_again_and_counted_once():
    running = start(repeating(Inputs()))
    for counts in ([1, 1, 1], [1, 1, 1], [9000, 0, 7], [0, 0, 0], [2, 30_000, 1]):
        parents, total = running.feed({0: np.int64(3), 1: np.array(counts)}, 3)
        assert parents.tolist() == np.repeat(range(3), counts).tolist()
        assert total == parents.sum()
    assert running.totals()[0].tolist() == [9004, 30_002, 10]


def test_combinations_that_are_reduced_at_once_take_no_memory(tiles):
    lists = ak.from_regular(np.random.default_rng(0).random((50, 30)))

    def best(array):
        return ak.max(sum(ak.unzip(ak.combinations(array, 3))), axis=1)

    # The triplets' sums alone would take 1.6 MB.
    with dask.config.set({"serrate.memory-limit": 400_000}):
        actual = best(sr.from_awkward(lists, npartitions=1)).compute("cupy")
    assert (actual.to_list(), tiles) == (best(lists).to_list(), [50])


def test_a_tile_is_joined_from_many_row_groups_with_and_without_missing_values(
    tiles, tmp_path, monkeypatch
):
    monkeypatch.setattr("serrate.io.stored.BULK_ROWS", 100)
    rows = ak.Array({"x": [[k, None] if k == 650 else [k] * (k % 3) for k in range(1000)]})
    ak.to_parquet(rows, tmp_path / "x.parquet", row_group_size=100, extensionarray=False)
    x = sr.from_parquet(tmp_path / "x.parquet").x
    assert (x + 1).compute("cupy").to_list() == (rows.x + 1).to_list()
    assert tiles == [1000]
    with dask.config.set({"serrate.memory-limit": 20_000}):
        assert (
            ak.combinations(x, 2).compute("cupy").to_list() == ak.combinations(rows.x, 2).to_list()
        )
    with pytest.raises(IndexError, match=r"x\.parquet, row 700"):
        x[sr.firsts(x) == 700][:, 1].compute("cupy")


def test_a_large_chunk_is_sent_in_parts_and_large_results_come_back(tiles, monkeypatch):
    monkeypatch.setattr(type(sr.backends.backend_named("cupy")), "tile_bytes", 8000)
    monkeypatch.setattr(device, "MOST_PINNED", 4000)
    values = sr.Array(np.arange(2500)).repartition(npartitions=1)
    assert (values * 2).compute("cupy").to_list() == list(range(0, 5000, 2))
    assert tiles == [1000, 1000, 500]


def test_values_that_a_function_does_not_need_stay_on_the_device(simulator):
    inputs = Inputs()
    x = inputs.buffer(np.arange(1000.0))
    roots = xp.map("sqrt", x)
    (called,) = xp.call(Opaque("same", lambda values: [values], (FLOAT,)), xp.add(roots, 1))
    with simulator.counting() as used:
        (total,) = run([xp.accumulate(xp.zeros(x.length), xp.subtract(called, roots), 1)], inputs)
    assert total[0] == pytest.approx(1000)
    assert used["downloaded_bytes"] < 9000


def test_the_default_memory_limit_comes_from_the_device(monkeypatch):
    lists = sr.Array([np.arange(2000.0)]).repartition(npartitions=1)
    monkeypatch.setattr(device, "memory", lambda: 2**21 * dask.system.CPU_COUNT)
    with pytest.raises(MemoryError, match=r"one row needs .* the limit is 1\.00 MiB"):
        sr.combinations(lists, 2).compute("cupy")


def test_a_failed_check_leaves_the_totals_as_they_were():
    inputs = Inputs()
    x = inputs.buffer([0, 1, 1])
    bins = [2, inputs.scalar(2)]
    running = start([xp.accumulate(xp.check(x, xp.less(x, 2), FAILURE), x, n) for n in bins])
    running.feed(inputs, 3)
    with pytest.raises(CheckFailedError):
        running.feed({**inputs, 1: np.array([1, 1, 2])}, 3)
    running.feed(inputs, 3)
    assert [total.tolist() for total in running.totals()] == [[0, 4], [0, 4]]


def test_a_function_is_not_called_on_data_that_failed_a_check():
    inputs, seen = Inputs(), []
    x = inputs.buffer([1.0, -1.0])
    opaque = Opaque("spy", lambda values: seen.append(values) or [values], (FLOAT,))
    (result,) = xp.call(opaque, xp.check(x, xp.greater(x, 0), FAILURE))
    assert run([result], inputs) is None
    assert seen == []


def test_a_failed_check_is_raised_in_place_of_the_absurd_length_that_it_guards():
    inputs = Inputs()
    length = xp.check(inputs.scalar(2**59), xp.less(inputs.buffer([5]), 0), FAILURE)
    assert run([xp.arange(length)], inputs) is None


def test_an_input_that_its_counts_do_not_describe_is_refused():
    inputs = Inputs()
    _, offsets, total = inputs.lists([2, 5000])
    x = inputs.buffer(np.ones(3), total)
    with pytest.raises(ValueError, match="has 3 items where its counts promise 5002"):
        run([xp.reduce("sum", xp.add(x, 1), offsets)], inputs)


@pytest.mark.parametrize("limited", ["device", "setting"])
def test_a_tile_that_does_not_fit_changes_nothing_and_keeps_no_memory(limited, limit_memory, cupy):
    inputs = Inputs()
    x, size = inputs.buffer([0, 1, 1]), inputs.scalar(10)
    early = xp.accumulate(x, x, 2)
    late = xp.arange(xp.multiply(size, xp.sum(x)))
    running = start([early, late], **({"memory_limit": 2**22} if limited == "setting" else {}))
    assert len(running.feed(inputs, 8)[0]) == 20
    if limited == "device":
        limit_memory(2**22)
    used = cupy.get_default_memory_pool().used_bytes()

    with pytest.raises(TooLargeError) as caught:
        running.feed({**inputs, size.params[-1]: np.int64(2**20)}, 8)
    assert caught.value.needed >= 2**24
    assert cupy.get_default_memory_pool().used_bytes() < used + 4096
    assert running.tile_rows(8) == 4
    assert running.totals()[0].tolist() == [0, 2]


def test_out_of_device_memory_a_partition_is_halved_and_retried(limit_memory, tiles):
    jets = ak.unflatten(np.random.default_rng(0).random(8_000), 20)
    jets = ak.from_regular(jets)

    def seventh(array, **options):
        return sr.sort(sr.combinations(array, 2)["1"])[:, 7].compute(scheduler="sync", **options)

    lazy = sr.from_awkward(jets, npartitions=1)
    limit_memory(2**21)
    assert seventh(lazy, backend="cupy").to_list() == seventh(lazy, backend="numpy").to_list()
    assert tiles[:2] == [400, 200]
    # The next task has no need to find that out again.
    tiles.clear()
    seventh(lazy, backend="cupy")
    assert max(tiles) < 400


def test_each_thread_launches_on_a_stream_of_its_own(cupy, monkeypatch):
    inputs, streams, launch = Inputs(), {}, Submission.submit
    outputs, together = [xp.cumulative_sum(inputs.buffer([1, 2, 3]))], threading.Barrier(3)

    def spy(*arguments):
        streams.setdefault(threading.get_ident(), []).append(cupy.cuda.get_current_stream())
        launch(*arguments)

    def work(_):
        together.wait(60)
        return [run(outputs, inputs)[0].tolist() for _ in range(2)]

    monkeypatch.setattr(Submission, "submit", spy)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(3))) == [[[0, 1, 3, 6]] * 2] * 3
    used = [set(map(id, each)) for each in streams.values()]
    assert [len(each) for each in used] == [1, 1, 1]
    assert len(set.union(*used, {id(cupy.cuda.Stream.null)})) == 4


def test_a_bad_index_gives_the_error_that_numpy_gives():
    second = sr.from_awkward(ak.Array([[1, 2], [3], [4, 5]]), npartitions=1)[:, 1]
    messages = set()
    for backend in ("numpy", "cupy"):
        with pytest.raises(IndexError) as caught:
            second.compute(scheduler="sync", backend=backend)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_a_strided_cupy_array_is_read_by_its_strides(cupy):
    array = sr.from_cupy(cupy.asarray(np.arange(6))[::2])
    assert (array + 1).to_list() == [1, 3, 5]


def test_explain_names_what_runs_on_the_host():
    x = sr.from_awkward(ak.Array([4, 6, 9]), npartitions=1)
    assert "on the host under CuPy: gcd (int64)" in sr.explain(np.gcd(x, 6))
    fused = np.sin(x) % 2
    assert "under CuPy" not in sr.explain(fused)
    assert np.gcd(x, 6).compute(scheduler="sync", backend="cupy").to_list() == [2, 6, 3]


def test_a_running_sum_waits_until_its_own_length_fits():
    inputs = Inputs()
    _, offsets, total = inputs.lists([5, 1])
    twice = xp.cumulative_sum(xp.cumulative_sum(xp.remainder(xp.expand(offsets, total), 2)))
    run([twice], inputs)
    inputs[1] = np.array([20_000, 1])
    assert np.array_equal(run([twice], inputs)[0], [0] * 20_002 + [1])
    # An overflow may land on memory that nothing reads, so look at what the kernel checks.
    (section,) = prepared(DeviceCode, Program([twice])).compile()
    plan = section.executable.plan
    launch = plan.launches[plan.made_by[plan.outputs[0]]]
    checked = {launch.arguments[x.argument] for x in launch.kernel.words if x.kind is Kind.CAPACITY}
    assert extent_of(plan.outputs[0]).scalar in checked


def test_a_refusal_of_pinned_memory_only_slows_the_copies(cupy, monkeypatch):
    def refuse(size):
        raise cupy.cuda.runtime.CUDARuntimeError(2)

    monkeypatch.setattr(cupy.cuda, "alloc_pinned_memory", refuse)
    lazy = sr.Array([[1, 2], [3]]).repartition(npartitions=2)
    assert sr.sum(lazy, axis=1).compute(backend="cupy").to_list() == [3, 3]
