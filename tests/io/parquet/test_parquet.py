import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.backends.interpreter import InterpretedRun
from serrate.io import stored
from serrate.io.parquet import file as parquet_file
from serrate.layouts.buffers import BufferKey, Items
from tests.io.sources import chunks_of, overwrite, public, rows_of, same_rows, source_of

JETS = ak.Array([{"Jet": [{"pt": k + 0.5, "id": 1}] * (k % 3), "n": k} for k in range(10)])
COUNTS, PT = BufferKey(("Jet",), "counts"), BufferKey(("Jet", Items(), "pt"), "data")


@pytest.fixture
def write(tmp_path):
    def write(name, table, **options):
        pq.write_table(pa.table(table), tmp_path / f"{name}.parquet", **options)
        return tmp_path / f"{name}.parquet"

    return write


@pytest.mark.parametrize(
    "name", ["alltypes_plain", "list_columns", "nano_dy", "nested_lists.snappy", "null_list"]
)
def test_public_files_read_as_in_awkward(name):
    path = public(f"parquet/{name}.parquet")
    source, expected = source_of(path), ak.from_parquet(path)
    if name == "alltypes_plain":  # Its INT96 times are read in microseconds, which cannot wrap.
        expected["timestamp_col"] = ak.values_astype(expected.timestamp_col, "M8[us]")
    assert str(source.type) == str(expected.type.content)
    assert same_rows(rows_of(source), expected.to_list())


def _with_pairs_as_records(value):
    if isinstance(value, tuple):
        value = dict(zip(("key", "value"), value, strict=True))
    if isinstance(value, dict):
        return {key: _with_pairs_as_records(each) for key, each in value.items()}
    return list(map(_with_pairs_as_records, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["nested_maps.snappy", "nullable.impala"])
def test_maps_read_as_in_pyarrow(name):
    path = public(f"parquet/{name}.parquet")
    assert rows_of(source_of(path)) == _with_pairs_as_records(pq.read_table(path).to_pylist())


def test_one_side_of_a_map_can_be_read_alone():
    source = source_of(public("parquet/nullable.impala.parquet"), columns="int_map.value")
    assert rows_of(source)[0] == {"int_map": [{"value": 1}, {"value": 100}]}


WRITTEN_BY_AWKWARD = [
    ak.Array(
        [{"j": [{"x": 1, "y": "a"}], "t": (1, 2.0), "o": None, "e": []}] * 2, with_name="Event"
    ),
    ak.zip({"j": ak.Array([[{"x": 1}], []], with_name="Jet")}, depth_limit=1),
    ak.Array([{"o": {"z": 1, "w": None}}, {"o": None}, {"o": {"z": 2, "w": [3]}}]),
    ak.Array([[1], None, []]),
    ak.Array([(1, "a"), (2, "b")]),
    ak.Array([{"x": 1, "y": None}, None, {"x": 2, "y": 3}]),
    ak.zip(
        {"r": np.arange(12).reshape(3, 2, 2), "t": np.arange(3).astype("M8[ms]")}, depth_limit=1
    ),
]


@pytest.mark.parametrize("array", WRITTEN_BY_AWKWARD, ids=lambda array: str(array.type))
@pytest.mark.parametrize("extensionarray", [True, False])
def test_files_written_by_awkward_keep_their_types(tmp_path, array, extensionarray):
    path = tmp_path / "a.parquet"
    ak.to_parquet(array, path, extensionarray=extensionarray, row_group_size=1)
    source, expected = source_of(path), ak.from_parquet(path)
    assert str(source.type) == str(expected.type.content)
    assert rows_of(source) == expected.to_list()


def test_nested_dictionaries_are_decoded_across_row_groups(write):
    rows = [["a"], ["b", None], None, ["c"]]
    column = pa.array(rows, pa.list_(pa.dictionary(pa.int32(), pa.string())))
    assert rows_of(source_of(write("a", {"x": column}, row_group_size=1))) == [
        {"x": x} for x in rows
    ]


def test_columns_with_one_name_do_not_stop_the_others(write):
    path = write("a", pa.table([[1], [2], [3]], ["x", "x", "y"]))
    assert rows_of(source_of(path)) == [{"y": 3}]
    with pytest.raises(TypeError, match="'x' cannot be held"):
        source_of(path, columns=["x"])


def test_a_mask_that_hides_nothing_is_left_out(write):
    [[chunk]] = chunks_of(source_of(write("a", {"s": [{"x": 1}, None], "y": [1, 2]})))
    assert [key.path for key in chunk.buffers if key.role == "valid"] == [("s",)]


def _spoil(path, keep):
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
    columns = [group.column(k) for group in groups for k in range(group.num_columns)]
    overwrite(
        path,
        [
            (each.dictionary_page_offset or each.data_page_offset, each.total_compressed_size)
            for each in columns
            if each.path_in_schema not in keep
        ],
    )


@pytest.mark.parametrize(
    ("keys", "keep", "structure"),
    [
        ([COUNTS, PT], ["Jet.list.item.pt"], []),
        ([COUNTS], ["Jet.list.item.id"], ["Jet.id"]),
        ([], [], []),
    ],
)
def test_unneeded_leaves_may_be_garbage(tmp_path, keys, keep, structure):
    path = tmp_path / "a.parquet"
    ak.to_parquet(JETS, path)
    _spoil(path, keep)
    source = source_of(path)
    [[chunk]] = chunks_of(source, keys)
    expected = {COUNTS: ak.num(JETS.Jet).to_list(), PT: ak.flatten(JETS.Jet.pt).to_list()}
    assert chunk.rows == 10
    assert {k: v.tolist() for k, v in chunk.buffers.items()} == {k: expected[k] for k in keys}
    assert list(source.structure_columns(keys)) == structure
    with pytest.raises(OSError, match=r"cannot read .*a\.parquet"):
        chunks_of(source)


def test_each_file_is_cut_at_its_own_row_groups(write):
    paths = [
        write("a", {"x": range(12)}, row_group_size=2),
        write("b", {"x": pa.array([], pa.int64())}),
        write("c", {"x": range(12, 22)}, row_group_size=5),
    ]
    source = source_of(paths, rows_per_partition=4)
    sizes = [sum(chunk.rows for chunk in part) for part in chunks_of(source)]
    assert sizes == [4, 4, 4, 0, 5, 5]
    assert rows_of(source) == [{"x": x} for x in range(22)]


def test_a_large_row_group_is_streamed(write, monkeypatch):
    monkeypatch.setattr(stored, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(parquet_file, "_MOST_HELD", 100)
    [chunks] = chunks_of(source_of(write("a", {"x": range(1000)}, use_dictionary=False)))
    assert max(chunk.rows for chunk in chunks) <= 250
    assert all(c.buffers[BufferKey(("x",), "data")][0] == c.first_row for c in chunks)


def test_later_files_may_differ_in_order_width_nullability_and_unneeded_columns(write):
    strict = pa.schema([("x", pa.float64(), False), ("y", pa.list_(pa.int64())), ("z", pa.int8())])
    paths = [
        write("a", pa.table({"x": [0.5], "y": [[1]], "z": [1]}, strict)),
        write("b", {"z": ["a"], "y": pa.array([[2]], pa.list_(pa.uint8())), "x": np.int32([3])}),
        write("c", {"x": np.float32([4]), "y": [None]}),
        write("d", {"x": [5.0], "y": [[None]]}),
    ]
    rows = rows_of(source_of(paths, columns=["x", "y"]))
    assert [tuple(row.values()) for row in rows] == [(0.5, [1]), (3, [2]), (4, None), (5, [None])]


@pytest.mark.parametrize(
    ("later", "fault"),
    [
        ({"y": [1.0]}, "is absent"),
        ({"x": [2**60 + 1]}, "has the value 1152921504606846977, which float64 cannot"),
        ({"x": [[1.0]]}, "but the array's type has float64"),
        ({"x": [1.0, None]}, "has missing values"),
    ],
)
def test_a_later_file_that_does_not_fit_is_named_with_its_column(write, later, fault):
    first = write("a", pa.table({"x": [0.5]}, pa.schema([("x", pa.float64(), False)])))
    with pytest.raises(ValueError, match=rf"column 'x' of .*b\.parquet .*{fault}"):
        chunks_of(source_of([first, write("b", later)], type="{x: float64}"))


def test_columns_are_chosen_by_name_or_glob(tmp_path):
    ak.to_parquet(JETS, tmp_path / "a.parquet")
    assert str(source_of(tmp_path, columns=["Jet.p*"]).type) == "{Jet: var * {pt: float64}}"
    with pytest.raises(ValueError, match=r"(?s)no column matches 'Jet.pT'.*'Jet.pt'"):
        source_of(tmp_path, columns=["Jet.pT"])


def test_a_large_partition_of_small_chunks_is_compiled_from_its_first_row(tmp_path, monkeypatch):
    values = np.arange(200_000, dtype=float)
    monkeypatch.setattr("serrate.backends.cpu.payoff._TO_COMPILE", 20_000)
    pq.write_table(pa.table({"x": values}), tmp_path / "a.parquet")
    monkeypatch.setattr("serrate.io.parquet.file.chunk_rows", lambda *_, **__: 1000)
    monkeypatch.setattr(InterpretedRun, "feed", None)
    total = sr.sum(sr.from_parquet(tmp_path / "a.parquet").x * 0.375)
    assert total.compute(scheduler="sync") == values.sum() * 0.375


@pytest.mark.parametrize(("files", "parts"), [(1, 10), (10, 10), (20, 5), (99, 3), (200, 3)])
def test_default_partitions_grow_with_the_job(write, monkeypatch, files, parts):
    monkeypatch.setattr("serrate.io.reading.partitions.LEAST_ROWS", 100)
    monkeypatch.setattr("serrate.io.reading.partitions.MOST_ROWS", 340)
    path = write("a", {"x": range(1000)}, row_group_size=10)
    assert sr.from_parquet([path] * files).npartitions == files * parts


def test_chunks_for_a_gpu_span_row_groups_up_to_its_tile(write):
    path = write("a", {"x": np.arange(400_000)}, row_group_size=50_000)
    source = source_of(path, rows_per_partition=400_000)
    for tile_bytes, most in [(2**30, 400_000), (10**6, 100_000)]:
        [chunks] = chunks_of(source, bulk_bytes=tile_bytes)
        assert max(chunk.rows for chunk in chunks) == most
        values = [buffer for chunk in chunks for buffer in chunk.buffers.values()]
        assert np.array_equal(np.concatenate(values), np.arange(400_000))
