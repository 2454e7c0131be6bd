"""Parquet decoded from its pages, against what pyarrow reads from the same files."""

import datetime
import itertools

import dask
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.io import stored
from serrate.io.parquet.pages import native
from serrate.io.parquet.pages.column import Column
from serrate.io.parquet.pages.decoder import Decoder
from serrate.io.parquet.pages.framing import Encoding, Page
from serrate.io.parquet.pages.levels import Lineage
from tests.io.sources import chunks_of, keys_of, public, rows_of, source_of

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "U", "U", "M8[ms]"]
UNSPLIT = ("BOOLEAN", "BYTE_ARRAY")


@pytest.fixture(autouse=True)
def decoded(monkeypatch):
    """Decode even small files from their pages, and list the reads that were."""
    reads, read = [], Decoder.read
    monkeypatch.setattr(Decoder, "read", lambda *args: reads.append(args) or read(*args))
    with dask.config.set({"serrate.compile": "always"}):
        yield reads


def random_column(rng, name, length, depth):
    nullable = rng.random() < 0.6
    missing = rng.random(length) < (rng.choice([0, 0.02, 0.4, 1], p=[0.3, 0.3, 0.35, 0.05]))
    missing &= nullable
    kind = rng.choice(["leaf", "list", "struct"], p=[0.2, 0.5, 0.3]) if depth else "leaf"
    if kind == "leaf":
        dtype = np.dtype(rng.choice(DTYPES))
        pool = rng.integers(-(2**63), 2**63, rng.choice([1, 3, 70, 5000]))
        if dtype.kind == "U":
            pool = np.array([f"{x}é{x}"[: x % 45] for x in pool])
        elif dtype.kind == "M":
            pool = (pool % 2**40).astype(dtype)
        else:
            pool = pool % 2 == 0 if dtype.kind == "b" else pool.astype(dtype)
        array = pa.array(
            rng.choice(pool, length).repeat(rng.choice([1, 20]))[:length], mask=missing
        )
    elif kind == "list":
        counts = np.minimum(rng.pareto(1.2, length), 150).astype(int) * ~missing
        field, items = random_column(rng, "element", counts.sum(), depth - 1)
        offsets = pa.array(np.cumulative_sum(counts, include_initial=True), pa.int32())
        array = pa.ListArray.from_arrays(offsets, items, pa.list_(field), mask=pa.array(missing))
    else:
        fields, arrays = zip(*(random_column(rng, k, length, depth - 1) for k in "ab"), strict=True)
        array = pa.StructArray.from_arrays(arrays, fields=fields, mask=pa.array(missing))
    return pa.field(name, array.type, nullable), array


def write_random(path, seed, rows=200, **options):
    rng = np.random.default_rng(seed)
    fields, arrays = zip(*(random_column(rng, k, rows, 4) for k in "xy"), strict=True)
    table = pa.Table.from_arrays(list(arrays), schema=pa.schema(fields))
    chosen = {
        "compression": str(rng.choice(["none", "snappy", "zstd"])),
        "data_page_version": str(rng.choice(["1.0", "2.0"])),
        "data_page_size": int(rng.choice([1, 500, 1 << 20])),
        "write_batch_size": int(rng.choice([37, 1024])),
        "row_group_size": int(rng.choice([70, rows])),
        "use_dictionary": bool(seed % 3),
        "dictionary_pagesize_limit": int(rng.choice([100, 1 << 20])),
        "write_page_checksum": bool(seed % 2),
    }
    if seed % 6 == 0:
        pq.write_table(table, path)
        leaves = [x.path for x in pq.read_metadata(path).schema if x.physical_type not in UNSPLIT]
        chosen["use_byte_stream_split"] = leaves
    pq.write_table(table, path, **chosen | options)
    return table


def data_of(path):
    metadata = pq.read_metadata(path)
    return range(4, path.stat().st_size - metadata.serialized_size - 8)


@pytest.mark.parametrize("seed", range(36))
def test_random_files_agree_with_pyarrow(tmp_path, monkeypatch, decoded, seed):
    monkeypatch.setattr(stored, "CHUNK_ROWS", 47 if seed % 4 else 1000)
    path = tmp_path / "a.parquet"
    write_random(path, seed)
    assert rows_of(source_of(path)) == pq.read_table(path).to_pylist()
    assert decoded


@pytest.mark.parametrize("seed", range(100, 105))
def test_each_list_and_mask_is_as_through_pyarrow_when_read_alone(tmp_path, seed):
    write_random(tmp_path / "a.parquet", seed)
    source = source_of(tmp_path / "a.parquet")
    keys = keys_of(source)
    for key in (key for key in keys if key.role != "data"):
        above = [k for k in keys if k.role == "counts" and key.path[: len(k.path)] == k.path]
        results = []
        for mode in ("always", "never"):
            with dask.config.set({"serrate.compile": mode}):
                (chunks,) = chunks_of(source, list({*above, key}))
            results.append([{k: x.tolist() for k, x in c.buffers.items()} for c in chunks])
        assert results[0] == results[1]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("nano_dy.parquet", ["Jet_*", "MET_*"]),
        ("list_columns.parquet", ["int64_list"]),
        ("nullable.impala.parquet", ["id", "int_array", "int_array_Array"]),
        ("alltypes_plain.parquet", ["id", "bool_col", "float_col", "bigint_col"]),
    ],
)
def test_files_from_other_writers(name, columns):
    source = source_of(public(f"parquet/{name}"), columns=columns)
    expected = pq.read_table(
        public(f"parquet/{name}"), columns=list(source.type.fields)
    ).to_pylist()
    assert repr(rows_of(source)) == repr(expected)


def test_a_remote_file(tmp_path, decoded):
    table = write_random(tmp_path / "a.parquet", 1)
    fsspec.filesystem("memory").pipe("/pages/a.parquet", (tmp_path / "a.parquet").read_bytes())
    assert rows_of(source_of("memory://pages/a.parquet")) == table.to_pylist()
    assert decoded


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([[datetime.date(2020, 1, 2)], []], {}),
        ([[1], []], {"compression": "gzip"}),
        ([[1], []], {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}),
    ],
)
def test_anything_else_goes_through_pyarrow(tmp_path, decoded, values, options):
    pq.write_table(pa.table({"x": values}), tmp_path / "a.parquet", **options)
    assert rows_of(source_of(tmp_path / "a.parquet")) == [{"x": each} for each in values]
    assert not decoded


@pytest.mark.parametrize(("rows", "is_decoded"), [(100, False), (60_000, True)])
def test_by_default_only_large_files_are_decoded(tmp_path, decoded, rows, is_decoded):
    pq.write_table(pa.table({"x": [[1, 2]] * rows}), tmp_path / "a.parquet")
    with dask.config.set({"serrate.compile": "auto"}):
        chunks_of(source_of(tmp_path / "a.parquet"))
    assert bool(decoded) == is_decoded


def test_a_rewritten_file_is_not_read_with_its_old_footer(tmp_path):
    for values in ([[1], [2, 3]], [[1.5, 2.5], [], [3.5]]):
        pq.write_table(pa.table({"x": values}), tmp_path / "a.parquet")
        assert rows_of(source_of(tmp_path / "a.parquet")) == [{"x": each} for each in values]


def repeats(levels):
    return memoryview(bytes(itertools.chain.from_iterable((2, level) for level in levels)))


def test_a_row_may_span_pages(tmp_path):
    item = pa.field("element", pa.int64(), nullable=False)
    field = pa.field("x", pa.list_(item), nullable=False)
    pq.write_table(pa.table([[[1]]], pa.schema([field])), tmp_path / "a.parquet")
    counts, data = keys_of(source_of(tmp_path / "a.parquet"))
    lineage = Lineage.of(field, data.path, 1, pq.read_metadata(tmp_path / "a.parquet").schema[0])
    sections = [([1, 2], [0, 0], [1, 1]), ([3], [1], [1]), ([4, 5], [1, 0, 0], [1, 0, 1])]
    pages = [
        Page(len(r), Encoding.PLAIN, memoryview(np.int64(x).tobytes()), repeats(r), repeats(d))
        for x, r, d in sections
    ]
    column = Column(lineage, [counts, data], [pages], {})
    assert column.take(column.streams[0], 4).tolist() == [1, 3, 0, 1]
    with pytest.raises(ValueError, match="too many values"):
        column.finish()
    assert column.take(column.streams[1], 5).tolist() == [1, 2, 3, 4, 5]
    column.finish()
    column = Column(lineage, [counts], [pages[1:]], {})
    with pytest.raises(ValueError, match="middle of a list"):
        column.take(column.streams[0], 1)


@pytest.mark.parametrize("seed", range(6))
def test_damaged_bytes_give_rows_or_a_named_error(tmp_path, seed):
    path, rng = tmp_path / "a.parquet", np.random.default_rng(seed)
    write_random(path, seed, rows=30, write_page_checksum=False, write_statistics=False)
    content, places, errors = path.read_bytes(), data_of(path), []
    for _ in range(40):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.choice(places, 2)] = rng.choice([0, 0x7F, 0xFF, rng.integers(256)], 2)
        path.write_bytes(damaged)
        try:
            assert sum(chunk.rows for chunk in chunks_of(source_of(path))[0]) == 30
        except sr.io.UnreadableFileError as error:
            errors.append(error.file)
    assert set(errors) == {str(path)}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_checksums_are_verified(tmp_path, version):
    path = tmp_path / "a.parquet"
    options = {"compression": "none", "use_dictionary": False, "data_page_version": version}
    pq.write_table(pa.table({"x": [[1.0, 2.0]]}), path, write_page_checksum=True, **options)
    content = bytearray(path.read_bytes())
    content[data_of(path)[-1]] ^= 1
    path.write_bytes(content)
    with pytest.raises(sr.io.UnreadableFileError, match="CRC"):
        rows_of(source_of(path))


@pytest.mark.parametrize("width", range(33))
def test_indexes_of_every_width(width):
    indexes = np.random.default_rng(width).integers(min(2**width, 2**17), size=24)
    packed = sum(int(index) << width * k for k, index in enumerate(indexes))
    runs = bytes([3 << 1 | 1]) + packed.to_bytes(3 * width, "little")
    runs += bytes([5 << 1]) + int(indexes[0]).to_bytes(-(-width // 8), "little")
    expected, dictionary = [*indexes, *[indexes[0]] * 5], np.arange(indexes.max() + 1.0)
    assert native.look_up(memoryview(runs), width, 29, dictionary).tolist() == expected
    if width <= 8:
        assert native.unpack_bytes(memoryview(runs), width, 29).tolist() == expected
    for cut, count, entries in [(1, 29, None), (0, 30, None), (0, 29, -1)]:
        with pytest.raises(ValueError, match="cut short, or do not fit"):
            native.look_up(memoryview(runs[: len(runs) - cut]), width, count, dictionary[:entries])


def test_random_runs_write_no_further_than_their_padding():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        runs, count = rng.bytes(rng.integers(40)), int(rng.integers(200))
        out = np.full(count + 100, 0xEE, np.uint8)
        native._call(
            native._write_bytes, (), *native._padded(runs), int(rng.integers(8)), out, count
        )
        assert (out[count + 32 :] == 0xEE).all()


@pytest.mark.parametrize("length", [600, 4000])
def test_long_strings_in_the_statistics_of_a_page(tmp_path, decoded, length):
    path, rows = tmp_path / "a.parquet", [{"x": letter * length} for letter in "abz"]
    pq.write_table(pa.Table.from_pylist(rows), path)
    assert sr.from_parquet(path).compute().to_list() == rows
    assert decoded


def test_a_damaged_header_is_called_that(tmp_path):
    path, reasons = tmp_path / "a.parquet", set()
    pq.write_table(pa.table({"x": ["a", "b"]}), path, compression="none")
    content = path.read_bytes()
    for place, byte in itertools.product(data_of(path), [0, 0x18, 0x1C]):
        path.write_bytes(content[:place] + bytes([byte]) + content[place + 1 :])
        try:
            chunks_of(source_of(path))
        except sr.io.UnreadableFileError as error:
            reasons.add(str(error.__cause__))
    assert "a page header is damaged" in reasons
    assert [x for x in reasons if not x.startswith(("a page", "a column", "column"))] == []
