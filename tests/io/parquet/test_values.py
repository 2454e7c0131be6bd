"""Values keep their meaning on the way out of a Parquet file."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr


def read(folder, column, type=None, **options):
    pq.write_table(pa.table({"x": column}), folder / "a.parquet", **options)
    return sr.from_parquet(folder, type=type).x.compute()


@pytest.mark.parametrize("as_integer", [True, False])
@pytest.mark.parametrize("digits", [18, 38])
def test_whole_decimals_stay_exact(tmp_path, digits, as_integer):
    ids = [123456789012345679, -(2**53) - 1, None]
    column = pa.array([x and Decimal(x) for x in ids], pa.decimal128(digits, 0))
    assert read(tmp_path, column, store_decimal_as_integer=as_integer).to_list() == ids


def test_a_whole_decimal_beyond_int64_needs_a_type(tmp_path):
    column = pa.array([Decimal(10**30)], pa.decimal128(38, 0))
    with pytest.raises(ValueError, match=r"(?s)'x'.*type="):
        read(tmp_path, column)
    assert read(tmp_path, column, "{x: float64}").to_list() == [1e30]


def test_int96_times_neither_wrap_nor_lose_nanoseconds(tmp_path):
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 2)]
    assert read(tmp_path, times, use_deprecated_int96_timestamps=True).to_list() == times
    fine = np.array(["2020-01-01T00:00:00.000000001"], "M8[ns]")
    assert sr.to_numpy(read(tmp_path, fine, use_deprecated_int96_timestamps=True)) == fine


@pytest.mark.parametrize(
    ("folders", "key", "values"),
    [
        (["id=007", "id=7"], "id", ["007", "7"]),
        (["id=-1", "id=7"], "id", [-1, 7]),
        (["_run=1", "_run=2"], "_run", [1, 2]),
    ],
)
def test_folder_keys_read_as_they_were_written(tmp_path, folders, key, values):
    for folder in folders:
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"x": [1]}), tmp_path / folder / "a.parquet")
    assert sr.from_parquet(tmp_path)[key].compute().to_list() == values


@pytest.mark.parametrize("as_integer", [True, False])
@pytest.mark.parametrize("digits", [18, 38])
def test_whole_decimals_are_rounded_only_if_the_type_asks(tmp_path, digits, as_integer):
    column = pa.array([[Decimal(2**53 + 1)]], pa.list_(pa.decimal128(digits, 0)))
    floats = read(tmp_path, column, "{x: var * float64}", store_decimal_as_integer=as_integer)
    assert floats.to_list() == [[2.0**53]]
    pq.write_table(pa.table({"x": [0.5]}), tmp_path / "b.parquet")
    with pytest.raises(ValueError, match="9007199254740993, which float64 cannot hold"):
        read(tmp_path, column.flatten(), store_decimal_as_integer=as_integer)


def test_a_type_may_ask_for_a_folder_key_as_a_string(tmp_path):
    (tmp_path / "id=7").mkdir()
    pq.write_table(pa.table({"x": [1]}), tmp_path / "id=7" / "a.parquet")
    events = sr.from_parquet(tmp_path, type="{x: int64, id: string}")
    assert events.compute().to_list() == [{"x": 1, "id": "7"}]


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ms]", "M8[ns]", "m8[us]"])
def test_nat_is_stored_as_null_and_read_back(tmp_path, dtype):
    times = np.array([5, "NaT", 7], dtype)
    rows = sr.Array({"flat": times, "lists": sr.unflatten(times, [0, 2, 1])})
    files = sr.to_parquet(rows.repartition(npartitions=2), tmp_path / "out", compute=True)
    assert pq.read_table(files)["flat"].is_null().to_pylist() == [False, True, False]
    back = sr.from_parquet(files).compute()
    assert back.type == rows.type
    for found in back.flat, sr.flatten(back.lists):
        np.testing.assert_array_equal(sr.to_numpy(found), times)
