"""Waits, streams, failures and memory in the CuPy backend."""

import threading
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.cuda import device
from serrate.backends.cuda.run import CupyRun
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import FLOAT
from serrate.ir.opaque import Opaque
from tests.gpu.helpers import run, start
from tests.ir.programs import FAILURE, Inputs, xp

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cupy")]


@pytest.fixture
def limit_memory(cupy):
    pool = cupy.get_default_memory_pool()

    def limit(size):
        pool.free_all_blocks()
        pool.set_limit(size=pool.used_bytes() + size)

    yield limit
    pool.set_limit(size=0)


def waits_in(function, *arguments):
    before = device.activity.synchronisations
    function(*arguments)
    return device.activity.synchronisations - before


def test_independent_lengths_and_checks_share_one_fetch():
    inputs = Inputs()
    _, _, total = inputs.lists([4, 0, 6])
    x = inputs.buffer(np.arange(10), total)
    checked = xp.check(x, xp.less(x, 99), FAILURE)
    kept = [xp.take(x, xp.positions(xp.greater(checked, cut))) for cut in range(8)]
    running = start([xp.accumulate(each, each, 10) for each in kept])

    assert waits_in(running.feed, inputs, 3) == 1
    assert waits_in(running.totals) == 1
    assert [total.sum() for total in running.totals()] == [sum(range(k + 1, 10)) for k in range(8)]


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
    late = xp.sum(xp.arange(xp.multiply(size, xp.sum(x))))
    running = start([early, late], **({"memory_limit": 2**22} if limited == "setting" else {}))
    assert running.feed(inputs, 8) == [190]
    if limited == "device":
        limit_memory(2**22)
    used = cupy.get_default_memory_pool().used_bytes()

    with pytest.raises(TooLargeError) as caught:
        running.feed({**inputs, size.params[-1]: np.int64(2**20)}, 8)
    assert caught.value.needed >= 2**24
    assert cupy.get_default_memory_pool().used_bytes() < used + 4096
    assert running.tile_rows(8) == 4
    assert running.totals()[0].tolist() == [0, 2]


def test_out_of_device_memory_a_partition_is_halved_and_retried(limit_memory, monkeypatch):
    jets = ak.unflatten(np.random.default_rng(0).random(40_000), 20)
    jets = ak.from_regular(jets)

    def histogram(array, **options):
        first, second = sr.unzip(sr.combinations(array, 2))
        filled = sr.hist.Hist.new.Reg(10, 0, 2).Int64().fill(sr.flatten(first + second))
        return filled.compute(scheduler="sync", **options).values()

    lazy, tiles, feed = sr.from_awkward(jets, npartitions=1), [], CupyRun.feed
    monkeypatch.setattr(CupyRun, "feed", lambda *x: tiles.append(x[-1]) or feed(*x))
    limit_memory(2**22)
    assert (histogram(lazy, backend="cupy") == histogram(lazy, backend="numpy")).all()
    assert tiles[:2] == [2000, 1000]


def test_each_thread_launches_on_a_stream_of_its_own(cupy, monkeypatch):
    inputs, streams, launch = Inputs(), {}, device.launch
    outputs, together = [xp.cumulative_sum(inputs.buffer([1, 2, 3]))], threading.Barrier(3)

    def spy(*arguments):
        streams.setdefault(threading.get_ident(), []).append(cupy.cuda.get_current_stream())
        launch(*arguments)

    def work(_):
        together.wait(60)
        return [run(outputs, inputs)[0].tolist() for _ in range(2)]

    monkeypatch.setattr(device, "launch", spy)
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
