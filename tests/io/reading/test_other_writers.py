import datetime
import decimal

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import serrate as sr

TABLE = pa.table(
    {
        "x": [[1], [], [2, 3], None],
        "year": [2018, -1, 2018, None],
        "era": ["a/b =", "7", "C", "C"],
    }
)


@pytest.fixture
def hive(tmp_path):
    folder = tmp_path / "ignored=1" / "data"
    pq.write_to_dataset(TABLE, folder, partition_cols=["year", "era"])
    for name in ("_SUCCESS", "._SUCCESS.crc", "year=2018/era=C/.part.parquet.crc", "_x.parquet"):
        (folder / name).touch()
    return folder


@pytest.mark.parametrize("pattern", ["", "**/*", "year=*/*/*.parquet"])
def test_hive_keys_become_columns(hive, pattern):
    array = sr.from_parquet(hive / pattern)
    assert str(array.type) == "## * {x: option[var * ?int64], year: ?int32, era: ?string}"
    expected = pq.read_table(hive, partitioning=pa.dataset.partitioning(flavor="hive"))
    assert array.compute().to_list() == expected.to_pylist()
    assert array.era.compute().to_list() == expected["era"].to_pylist()


@pytest.mark.parametrize(
    "options",
    [
        {"use_compliant_nested_type": False},
        {"use_deprecated_int96_timestamps": True, "version": "1.0"},
        {"store_decimal_as_integer": True, "data_page_version": "2.0"},
    ],
)
def test_files_with_no_arrow_schema_read_as_in_pyarrow(tmp_path, options):
    moment, price = datetime.datetime(2020, 1, 2, 3, 4, 5, 6), decimal.Decimal("-12.10")
    deep = [[{"a": [None, 1], "b": None}, None, {"a": None, "b": {"c": None}}], None, []]
    table = pa.table(
        {"deep": deep, "when": [[moment], None, [None]], "price": [price, None, price]}
    )
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False, row_group_size=2, **options)
    array = sr.from_parquet(tmp_path).compute()
    assert array.deep.to_list() == table["deep"].to_pylist()
    assert array.when[0, 0].astype("M8[us]").item() == moment
    assert array.when[1:].to_list() == [None, [None]]
    assert array.price.to_list() == [-12.1, None, -12.1]


def test_arrow_data_from_any_library_is_taken():
    class Exporter:
        def __arrow_c_stream__(self, requested_schema=None):
            return TABLE.__arrow_c_stream__(requested_schema)

    for data in (TABLE, TABLE.to_batches()[0], Exporter()):
        assert sr.from_arrow(data).to_list() == TABLE.to_pylist()
    with pytest.raises(TypeError, match="needs Arrow data"):
        sr.from_arrow([1])
