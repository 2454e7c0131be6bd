import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import serrate as sr
from tests.oracle import variants

ROWS = [{"id": k, "name": "ab"[:k], "prices": [k + 0.5, None][: k % 3]} for k in range(5)]


def counted(reads):
    """Return three lazy partitions of four numbers, which note when they are read."""

    def read(k):
        reads.append(k)
        return sr.Array(np.arange(4.0) + 4 * k)

    lazy = sr.from_map(read, range(3), type="float64")
    reads.clear()
    return lazy


def test_arrow_takes_records_as_a_table():
    for array, _ in variants(ak.Array(ROWS)):
        assert pa.table(array).to_pylist() == ROWS
        assert pa.table(array[:0]).schema == pa.table(array).schema
    named = sr.Array(ROWS, with_name="Order")
    assert sr.from_arrow(pa.table(named.repartition(2))).type == named.type
    assert pd.DataFrame.from_arrow(named.repartition(2))["id"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([[1], [], None], {"values": [[1], [], None]}),
        ([{"x": 1}, None], {"x": [1, None]}),
        ([(1, "a"), (2, "b")], {"0": [1, 2], "1": ["a", "b"]}),
        ([1, "a"], {"values": [1, "a"]}),
    ],
)
def test_other_rows_as_a_table(rows, columns):
    assert pa.table(sr.Array(rows).repartition(2)).to_pydict() == columns


def test_nat_is_null():
    days = np.array(["2024-02-29", "NaT"], "M8[D]")
    assert pa.array(sr.Array(days)).to_pylist() == days.tolist()
    assert pa.table(sr.Array({"day": days}).repartition(2))["day"].to_pylist() == days.tolist()


def test_lists_that_turn_out_regular_keep_the_streams_schema():
    lazy = sr.to_regular(sr.Array([[1, 2], [3, 4]]).repartition(2))
    assert pa.table(lazy)["values"].to_pylist() == [[1, 2], [3, 4]]


def test_only_an_eager_array_is_one_arrow_array():
    lists = sr.Array([[1, 2], None])
    assert pa.array(lists).to_pylist() == [[1, 2], None]
    assert pa.array(sr.Array([1, 2]), pa.int8()).type == pa.int8()
    assert not hasattr(lists.repartition(1), "__arrow_c_array__")


def test_a_stream_reads_only_what_is_asked_for():
    reads = []
    reader = pa.RecordBatchReader.from_stream(counted(reads))
    assert reads == []
    assert reader.read_next_batch()["values"].to_pylist() == [0, 1, 2, 3]
    assert reads == [0]


def test_a_stream_passes_errors_on():
    with pytest.raises((IndexError, pa.ArrowException), match="out of range"):
        pa.table(sr.Array([[1], []]).repartition(2)[:, 0])


@pytest.mark.parametrize("size", [1, 2, 5, 9])
def test_batches_have_one_size_however_rows_are_partitioned(size):
    expected = [ROWS[start : start + size] for start in range(0, len(ROWS), size)]
    for array, _ in variants(ak.Array(ROWS))[::3]:
        assert [batch.to_list() for batch in array.iter_batches(size)] == expected
        assert list(array[:0].iter_batches(size)) == []


def test_batches_read_each_partition_once_for_each_stage():
    reads = []
    lazy = counted(reads)
    batches = lazy.iter_batches(3)
    assert (next(batches).to_list(), reads) == ([0, 1, 2], [0])
    assert (len(list(batches)), reads) == (3, [0, 1, 2])
    for array, first, most in (lazy - sr.mean(lazy), -5.5, 2), (lazy.repartition(7), 0, 1):
        reads.clear()
        values = np.concatenate([np.asarray(batch) for batch in array.iter_batches(5)])
        assert values.tolist() == (first + np.arange(12)).tolist()
        assert max(map(reads.count, range(3))) <= most


def test_batches_are_refused_at_the_call():
    with pytest.raises(ValueError, match="n"):
        sr.Array([1]).iter_batches(0)
    with pytest.raises(TypeError, match="single value"):
        sr.sum(sr.Array([1]).repartition(1)).iter_batches(1)


def test_an_array_is_not_taken_for_another_librarys_table():
    lazy = sr.Array({"columns": [1, 2], "x": [3, 4]}).repartition(2)
    assert sr.zip([lazy, lazy.x]).npartitions == 2
    with pytest.raises(TypeError, match="needs Arrow data"):
        sr.from_arrow(lazy)
    with pytest.raises(TypeError, match="no values yet"):
        pd.Series(lazy.x)
    assert pd.Series(lazy.x.compute()).tolist() == [3, 4]


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ms]", "m8[s]"])
def test_to_arrow_gives_null_for_nat(dtype):
    times = np.array([5, "NaT"], dtype)
    assert sr.to_arrow(sr.Array(times)).equals(pa.array(times))
    assert sr.to_arrow_table(sr.zip({"t": times})).to_pydict() == {"t": times.tolist()}
    assert sr.to_arrow(sr.unflatten(times, [2])).to_pylist() == [times.tolist()]
