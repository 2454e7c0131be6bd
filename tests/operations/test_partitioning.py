"""Users' functions on partitions, and arrays from and to the rest of dask."""

import sys

import awkward as ak
import dask
import dask.array as da
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_same, computed, partitioned, variants

EVENTS = ak.Array([{"x": k, "y": [1.5, None][: k % 3], "z": 0.0} for k in range(7)])


@pytest.fixture
def events():
    return partitioned(EVENTS, 0, 2, 2, 5)


def test_map_partitions_traces_the_type_and_passes_every_kind_of_argument():
    def scaled(x, factor, *, offset, y):
        return sr.zip({"a": x * factor + offset, "y": y}, depth_limit=1)[x > 1]

    expected = ak.zip({"a": EVENTS.x * 2 + 21, "y": EVENTS.y}, depth_limit=1)[2:]
    for ours, compile in variants(EVENTS):
        result = sr.map_partitions(scaled, ours.x, 2, offset=sr.sum(ours.x), y=ours.y)
        assert_same(computed(result, compile), expected)


def test_map_partitions_reads_only_what_it_is_passed(events):
    assert sr.necessary_columns(sr.map_partitions(lambda e: e.x, events[["x", "z"]])) == {"x", "z"}


def test_a_single_value_is_a_row_for_each_partition(events):
    assert sr.map_partitions(sr.sum, events.x).compute().to_list() == [0, 1, 0, 9, 11]
    both = sr.concatenate([events, events[:1]])
    assert sr.map_partitions(len, both, type="int64").compute().to_list()[3:7] == [3, 2, 0, 1]


def test_arrays_from_other_sources_are_aligned(events):
    other = partitioned(EVENTS, 4)
    assert sr.map_partitions(np.subtract, events.x, other.x).compute().to_list() == [0] * 7


def test_a_function_that_needs_values_asks_for_the_type(events):
    with pytest.raises(TypeError, match="type="):
        sr.map_partitions(np.asarray, events.x)


def test_a_numba_kernel_keeps_the_rows_in_one_stage(events):
    @pytest.importorskip("numba").njit
    def count(lists):
        result = np.empty(len(lists), np.int64)
        for row in range(len(lists)):
            result[row] = len(lists[row])
        return result

    counts = sr.map_partitions(count, events.y, type="int64", awkward=True, keeps_rows=True)
    (result,), report = sr.compute(counts + events.x, report=True)
    assert {partition.stage for partition in report.partitions} == {1}
    assert_same(result, ak.num(EVENTS.y) + EVENTS.x)


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x: x / 2, TypeError, "type float64, but int64 was expected"),
        (lambda x: None, TypeError, "int64 was expected"),
        (lambda x: x[1:], ValueError, r"returned \d rows for \d"),
    ],
)
def test_map_partitions_checks_results(events, function, kind, message):
    for x in (events.x, sr.Array(EVENTS.x)):
        with pytest.raises(kind, match=message):
            sr.map_partitions(function, x, type="int64", keeps_rows=True).compute()


def test_a_lazy_array_in_a_container_is_refused(events):
    with pytest.raises(TypeError, match="inside a container"):
        sr.map_partitions(len, [events.x], type="int64")


def test_map_items_sees_only_present_items():
    def model(y, x, scale):
        assert len(y)
        assert (y == 1.5).all()
        assert (x != 4).all()
        return y * x * scale, x > 2

    y = ak.mask(EVENTS.y, EVENTS.x != 4)
    for ours, compile in variants(EVENTS):
        masked = sr.mask(ours.y, ours.x != 4)
        result = sr.map_items(model, masked, ours.x, scale=2, dtype=(float, bool))
        assert_same(computed(result, compile), (y * EVENTS.x * 2, y * 0 + EVENTS.x > 2))


@pytest.mark.parametrize(
    ("function", "kind"), [(lambda x: x / 2, TypeError), (lambda x: x[1:], ValueError)]
)
def test_map_items_checks_results(events, function, kind):
    with pytest.raises(kind, match="returned"):
        sr.map_items(function, events.x, dtype="int64").compute()


def test_delayed_partitions_make_a_round_trip(events, cluster_client):
    parts = [dask.delayed(sr.to_awkward)(part) for part in events.to_delayed()]
    again = sr.from_delayed(parts, events.type)
    assert_same(again.compute(), EVENTS)
    assert_same(again.compute(scheduler=cluster_client), EVENTS)
    futures = sr.from_delayed(cluster_client.compute(parts), EVENTS.type)
    assert_same(futures.y.compute(scheduler=cluster_client), EVENTS.y)


def test_from_map_calls_nothing_until_computed():
    calls = []

    def load(start, stop, step):
        calls.append(start)
        return [[k] for k in range(start, stop, step)]

    x = sr.from_map(load, [0, 4, 4], [4, 4, 8], step=2, type="var * ?float64")
    assert not calls
    assert x.head(1).to_list() == [[0.0]]
    assert calls == [0]
    assert x.compute().to_list() == [[0], [2], [4], [6]]


def test_outside_rows_need_a_type_and_must_have_it():
    with pytest.raises(TypeError, match="type="):
        sr.from_map(np.arange, [1])
    with pytest.raises(ValueError, match="lengths"):
        sr.from_map(np.arange, [1], [], type="int64")
    with pytest.raises(TypeError, match=r"(?s)float64, but int64.*partition 1"):
        sr.from_map(np.arange, [1, 2.0], type="int64").compute()


@pytest.mark.parametrize("shape", [(7,), (7, 3), (7, 2, 2)])
def test_dask_arrays_make_a_round_trip(shape):
    values = np.random.default_rng(0).normal(size=shape)
    x = sr.from_dask_array(da.from_array(values, chunks=2) + 1)
    assert x.npartitions == 4
    np.testing.assert_array_equal(sr.to_dask_array(x * 2).compute(), (values + 1) * 2)
    assert sr.to_dask_array(x[1:], lengths=True).chunks[0] == (1, 2, 2, 1)
    np.testing.assert_array_equal(sr.from_dask_array(sr.to_dask_array(x)).compute(), values + 1)
    assert sr.to_dask_array(values).shape == shape


def test_a_data_frame_has_a_column_for_each_field():
    pd = pytest.importorskip("pandas")
    rows = ak.Array([{"n": 1, "m": {"a": 0.5, "s": "x"}}, {"n": None, "m": None}] * 2)
    frame = sr.to_dask_dataframe(partitioned(rows, 0, 3))
    expected = {"n": pd.array([1, None] * 2), "m.a": pd.array([0.5, None] * 2)}
    expected["m.s"] = pd.array(["x", None] * 2, "string")
    assert frame.npartitions == 3
    pd.testing.assert_frame_equal(frame.compute().reset_index(drop=True), pd.DataFrame(expected))


def test_a_data_frame_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    with pytest.raises(ImportError, match=r"pip install 'dask\[dataframe\]'"):
        sr.to_dask_dataframe([1, 2])


@pytest.mark.parametrize("convert", [sr.to_dask_array, sr.to_dask_dataframe])
def test_lists_do_not_fit_in_a_table(events, convert):
    with pytest.raises(ValueError, match=r"sr\.flatten"):
        convert(events)


def test_methods_of_dask_awkward():
    x = sr.Array([1, 2, 3]).repartition(2)
    assert x.map_partitions(np.add, 10).compute().to_list() == [11, 12, 13]
    assert x.to_dask_array(lengths=True)[1:].compute().tolist() == [2, 3]


def test_a_sample_does_not_depend_on_the_partitions():
    rows = sr.Array(np.arange(10_000))
    kept = sr.sample(rows, probability=0.3, seed=1)
    assert abs(len(kept) - 3000) < 4 * np.sqrt(10_000 * 0.3 * 0.7)
    assert abs(np.mean(np.diff(kept.to_numpy()) == 1) - 0.3) < 0.04
    assert kept.to_list() != sr.sample(rows, probability=0.3, seed=2).to_list()
    lazy = rows.repartition(3)
    assert computed(sr.sample(lazy, probability=0.3, seed=1), "always").to_list() == kept.to_list()
    assert computed(sr.sample(lazy, factor=7)).to_list() == list(range(0, 10_000, 7))
    assert [len(sr.sample(rows, probability=p)) for p in (0, 1)] == [0, 10_000]


@pytest.mark.parametrize(
    "options", [{}, {"factor": 2, "probability": 0.5}, {"factor": 0}, {"probability": 1.5}]
)
def test_sample_refuses(options):
    with pytest.raises(ValueError, match=r"factor|probability"):
        sr.sample([1, 2], **options)
