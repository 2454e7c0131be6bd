import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from serrate.backends import driver
from serrate.backends.cpu.payoff import Payoff
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from tests.ir.programs import FAILURE, Inputs, assert_same_bits, run, start, xp


def histogram_of_local_indexes(bins):
    """Return a program whose memory follows its counts, and a function that binds some."""
    inputs = Inputs()
    counts, offsets, total = inputs.lists([])
    local = xp.subtract(xp.arange(total), xp.take(offsets, xp.expand(offsets, total)))
    outputs = [
        xp.accumulate(counts, xp.full(counts.length, 1), bins),
        xp.accumulate(local, xp.full(total, 0.1), bins),
    ]
    return outputs, lambda values: {0: np.int64(len(values)), 1: np.array(values, np.int64)}


@pytest.mark.parametrize("bins", [3, 100_000])
def test_a_tile_that_is_too_large_leaves_the_totals_alone(bins):
    outputs, bind = histogram_of_local_indexes(bins)
    running = start(outputs, memory_limit=1 << 22)
    running.feed(bind([1, 2]), 2)
    for huge in (1 << 20, 1 << 62):
        with pytest.raises(TooLargeError):
            running.feed(bind([1, huge]), 2)
    running.feed(bind([2]), 1)
    by_count, by_index = running.totals()
    assert by_count[:3].tolist() == [0, 1, 2]
    assert by_index[:3].tolist() == [0.1 + 0.1 + 0.1, 0.1 + 0.1, 0]


def test_an_absurd_length_is_refused_even_if_nothing_is_stored():
    inputs = Inputs()
    length = inputs.scalar(2**50)
    counted = xp.accumulate(xp.zeros(length), xp.full(length, 0.1), 1)
    checked = xp.check(length, xp.less(xp.remainder(xp.arange(length), 7), 9), FAILURE)
    for output in (counted, checked):
        with pytest.raises(TooLargeError):
            start([output], memory_limit=1 << 30).feed(inputs, 1)


def test_tiles_shrink_when_rows_expand_and_grow_when_they_do_not():
    outputs, bind = histogram_of_local_indexes(3)
    sizes = {}
    for count in (1, 1000):
        running = start(outputs)
        first = running.tile_rows(10**6)
        running.feed(bind([count] * first), first)
        sizes[count] = running.tile_rows(10**6)
    assert sizes[1000] < first < sizes[1]
    assert running.tile_rows(5) == 5


@pytest.mark.parametrize("size", [230_000, 1_000_000, 6_000_000])
def test_tiles_do_not_shrink_for_memory_that_does_not_come_from_their_rows(size):
    inputs = Inputs()
    counts, _, _ = inputs.lists([])
    table = xp.cumulative_sum(xp.arange(size))
    running = start([xp.take(table, counts)], may_split=True)
    for _ in range(3):
        rows = running.tile_rows(10_000)
        running.feed({**inputs, 0: np.int64(rows), 1: np.ones(rows, np.int64)}, rows)
    assert rows == 10_000


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SERRATE_CACHE_DIR", str(tmp_path))


@pytest.mark.usefixtures("empty_cache")
def test_auto_interprets_a_little_and_compiles_a_lot_with_the_same_sums():
    outputs, bind = histogram_of_local_indexes(7)
    running, reference = start(outputs, "auto"), start(outputs, "never")
    counts, compiled = [3] * 50_000, []
    for _ in range(20):
        running.tile_rows(len(counts))
        for each in (running, reference):
            each.feed(bind(counts), len(counts))
        compiled.append(running.compile_seconds > 0)
    assert compiled == sorted(compiled)
    assert 3 < compiled.index(True) < 18
    assert reference.compile_seconds == 0
    for actual, expected in zip(running.totals(), reference.totals(), strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.usefixtures("empty_cache")
def test_a_very_long_program_needs_as_many_rows_as_a_long_one_to_be_compiled():
    value, _, _ = Inputs().lists([])
    for _ in range(2):
        for _ in range(30_000):
            value = xp.multiply(value, value)
        payoff = Payoff(Program([value]))
        assert [payoff.is_worth_compiling(rows) for rows in (40_000, 60_000)] == [False, True]


def is_compiled_after_a_tile(bins, items, **options):
    outputs, bind = histogram_of_local_indexes(bins)
    running = start(outputs, "auto", least_rows=100_000, **options)
    for _ in range(2):
        running.feed(bind([items] * 2000), running.tile_rows(2000))
    return running.compile_seconds > 0


@pytest.mark.usefixtures("empty_cache")
def test_a_middling_job_is_compiled_only_if_its_rows_are_heavy_or_more_will_follow():
    assert not is_compiled_after_a_tile(1001, 1)
    assert is_compiled_after_a_tile(1002, 100)
    assert is_compiled_after_a_tile(1003, 1, later_runs=40)


@pytest.mark.usefixtures("empty_cache")
def test_a_middling_job_is_compiled_when_it_is_run_again():
    assert not is_compiled_after_a_tile(1004, 5)
    driver._cached.cache_clear()  # As in a new process.
    assert is_compiled_after_a_tile(1004, 5)


def test_outputs_survive_later_tiles():
    inputs = Inputs()
    running = start([xp.add(inputs.buffer(np.arange(3)), 1)])
    (first,) = running.feed(inputs, 3)
    running.feed({**inputs, 1: np.zeros(3, np.int64)}, 3)
    assert first.tolist() == [1, 2, 3]


def test_an_input_shorter_than_its_counts_promise_is_refused():
    inputs = Inputs()
    *_, total = inputs.lists([2, 10**6])
    with pytest.raises(ValueError, match="has 3 items where its counts promise 1000002"):
        run([xp.add(inputs.buffer(np.ones(3), total), 1)], inputs)


def test_an_input_of_another_dtype_is_refused():
    inputs = Inputs()
    doubled = xp.multiply(inputs.buffer(np.ones(3)), 2)
    with pytest.raises(TypeError, match="given int8"):
        run([doubled], {**inputs, 1: np.ones(3, np.int8)})


@pytest.mark.parametrize("offsets", [[], [5], [0, 2**62, 1], [3, -(2**63), 2, 2**63 - 1], [0, 1]])
def test_segments_stay_inside_their_buffers_whatever_the_offsets(offsets):
    inputs = Inputs()
    values, bad = inputs.buffer(np.ones(20)), inputs.buffer(np.array(offsets, np.int64))
    outputs = [
        xp.reduce("sum", values, bad),
        xp.reduce("sum", xp.astype(values, bool), bad),
        xp.argsort(values, bad),
        xp.expand(bad, 9),
        xp.nonzero(xp.astype(values, bool), 2),
    ]
    sums, counts, order, parents, positions = run(outputs, inputs)
    assert sums.sum() == counts.sum() <= 20
    assert order.tolist() == list(range(20))
    assert set(parents.tolist()) <= {0, 1, 2}
    assert positions.tolist() == [0, 1]


def test_a_check_fails_before_the_call_that_it_guards():
    inputs, calls = Inputs(), []
    x = inputs.buffer(np.arange(100))
    checked = xp.check(x, xp.less(x, 99), FAILURE)
    outputs = xp.call(Opaque("spy", lambda v: calls.append(v) or [v], (x.dtype,)), checked)
    with pytest.raises(CheckFailedError):
        start(outputs).feed(inputs, 100)
    assert not calls


def test_python_work_for_a_tile_does_not_grow_with_the_program():
    def calls_for(size):
        inputs, events = Inputs(), []
        x = inputs.buffer(np.arange(10.0))
        bins = [xp.astype(xp.map("exp", xp.add(x, k)), np.int64) for k in range(size)]
        running = start([xp.accumulate(index, x, 5) for index in bins])
        running.feed(inputs, 10)
        sys.setprofile(lambda *event: events.append(event[1]))
        running.feed(inputs, 10)
        sys.setprofile(None)
        return events.count("call")

    assert 0 < calls_for(2) == calls_for(200)


def test_a_chain_of_twenty_thousand_steps_pickles_compiles_and_runs():
    inputs = Inputs()
    x = inputs.buffer(np.arange(4))
    for step in range(20_000):
        x = xp.add(x, 1 + step % 2)
    program = pickle.loads(pickle.dumps(Program([x])))
    assert run(program.outputs, inputs)[0].tolist() == [30_000, 30_001, 30_002, 30_003]


def sum_of_counts(count):
    outputs, bind = histogram_of_local_indexes(11)
    running = start(outputs)
    for _ in range(20):
        running.feed(bind([count] * 500), 500)
    return int(running.totals()[0] @ np.arange(11))


def test_threads_share_a_program_but_not_its_totals():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sum_of_counts, range(8))) == [10_000 * k for k in range(8)]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(sys.platform != "linux", reason="fork is only safe on Linux")
def test_a_forked_child_runs_old_kernels_and_compiles_new_ones():
    def child():
        inputs = Inputs()
        (signs,) = run([xp.map("copysign", 3, inputs.buffer(np.array([-2.0])))], inputs)
        sys.exit(int(sum_of_counts(2) != 20_000 or signs[0] != -3))

    sum_of_counts(1)
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
