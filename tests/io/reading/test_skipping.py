"""Rows that a cut rejects are not read, and no result shows it."""

import io
import struct

import awkward as ak
import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from serrate.io.parquet.file import ParquetFile
from serrate.io.root.ttree.tree import Tree

ROWS, GROUP = 1000, 100
RNG = np.random.default_rng(0)
N = np.arange(ROWS)
START = np.datetime64("2020-01-01", "ms")
DAY = np.timedelta64(1, "D")
TABLE = pa.table(
    {
        "n": N,
        "y": RNG.integers(1, 99, ROWS).astype(float),
        "holes": pa.array(N, mask=N % 7 == 0),
        "nan": np.where(N % 250 == 0, np.nan, N).astype(np.float32),
        "big": np.uint64(2**63 - 450) + N.astype(np.uint64),
        "u32": (2**31 - 450 + N).astype(np.uint32),
        "time": START + N * DAY,
        "day": (START + N * DAY).astype("M8[D]"),
        "span": N * np.timedelta64(1, "s"),
        "flag": N >= 900,
        "word": [f"w{k // 200}" for k in N],
        "long": ["x" * 5000 + str(k // 200) for k in N],
        "inner": pa.StructArray.from_arrays([pa.array(N)], ["n"], mask=pa.array(N % 301 == 0)),
        "items": [[float(k)] * (k % 3) for k in N],
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("skipping") / "a.parquet"
    pq.write_table(TABLE, path, row_group_size=GROUP)
    return path


def run(*outputs):
    """Return some results, and how many rows the last stage skipped."""
    results, report = sr.compute(*outputs, scheduler="sync", report=True)
    last = [x for x in report.partitions if x.stage == report.partitions[-1].stage]
    return *results, sum(x.skipped_rows for x in last)


def plain(value):
    return value.to_list() if hasattr(value, "to_list") else value


CUTS = {
    "range": (lambda e: (e.n >= 250) & (e.n < 310), 800),
    "either end": (lambda e: (e.n < 100) | (e.n > 899), 800),
    "an edge": (lambda e: (e.n <= 100) | (e.n >= 899), 600),
    "nothing passes": (lambda e: e.n < 0, 1000),
    "arithmetic": (lambda e: abs(2 * e.n - 900) / 4 < 10, 900),
    "an overflow": (lambda e: e.n * 2**54 < 0, 500),
    "a set": (lambda e: np.isin(e.n, [5, 777]), 800),
    "nulls": (lambda e: e.holes > 850, 800),
    "filled nulls": (lambda e: ak.fill_none(e.holes, 5000) > 850, 0),
    "no nulls": (lambda e: ak.is_none(e.n), 1000),
    "a null record": (lambda e: ak.is_none(e.inner.n), 600),
    "NaN fails": (lambda e: e.nan > 850, 800),
    "NaN passes": (lambda e: ~(e.nan < 850), 0),
    "NaN is unequal": (lambda e: e.nan != e.nan, 0),
    "uint64": (lambda e: e.big >= np.uint64(2**63), 400),
    "uint32": (lambda e: e.u32 < 2**31, 500),
    "time": (lambda e: e.time >= np.datetime64("2022-06-19T00:00:00.000001"), 900),
    "date": (lambda e: e.day < START + 100 * DAY, 900),
    "duration": (lambda e: e.span > np.timedelta64(15, "m"), 900),
    "boolean": (lambda e: e.flag, 900),
    "string": (lambda e: e.word == "w1", 800),
    "another string": (lambda e: e.word != "w1", 200),
    "string and number": (lambda e: (e.word == "w1") & (e.n > 300), 900),
    "long string": (lambda e: e.long == "x" * 5000 + "1", 0),
    "any item": (lambda e: ak.any(e["items"] > 950, axis=1), 900),
    "count of items": (lambda e: ak.sum(e["items"] < 50, axis=1) >= 2, 900),
}


@pytest.mark.parametrize("name", CUTS)
def test_row_groups_are_skipped_only_where_no_row_can_pass(path, name, monkeypatch):
    monkeypatch.setattr("serrate.execution.skipping.screen._CHEAP", 0)
    (cut, skipped), events = CUTS[name], sr.from_parquet(path, rows_per_partition=400)
    oracle = ak.from_arrow(TABLE)
    with np.errstate(all="ignore"):
        mask = np.isin(N, [5, 777]) if name == "a set" else cut(oracle)
    assert run(sr.sum(events[cut(events)].y)) == (ak.sum(oracle[mask].y), skipped)
    assert run(events[cut(events)].n)[0].to_list() == oracle[mask].n.to_list()


def test_skipped_rows_are_never_decoded(path, monkeypatch):
    asked, read = [], ParquetFile.read
    monkeypatch.setattr(ParquetFile, "read", lambda *x: asked.append(x[1][3:5]) or read(*x))
    events = sr.from_parquet(path)
    chosen = events[(events.n > 420) & (events.n < 550)]["items"]
    assert run(chosen)[0].to_list() == TABLE["items"][421:550].to_pylist()
    assert set(asked) == {(400, 600)}
    assert "rows are skipped by the statistics of: n\n" in sr.explain(chosen)
    with dask.config.set({"serrate.skip-rows": False}):
        assert run(chosen)[1] == 0
        assert "skipped by" not in sr.explain(chosen)


def test_row_numbers_and_counts_include_the_skipped_rows(path):
    events = sr.from_parquet(path, rows_per_partition=400)
    cut = (events.n == 555) | (events.n > 997)
    assert [*map(plain, run(sr.local_index(events, axis=0)[cut]))] == [[555, 998, 999], 800]
    assert [*map(plain, run(sr.provenance(events[cut]).entry))] == [[555, 998, 999], 800]
    assert [*map(plain, run(events[cut][1:].n))] == [[998, 999], 800]
    assert run(sr.num(events, axis=0), sr.sum(cut), sr.max(events[cut].n)) == (1000, 3, 999, 800)
    _, report = sr.compute(sr.sum(cut), report=True)
    assert sum(x.rows for x in report.partitions) == ROWS


def test_each_output_may_have_its_own_cut_or_an_earlier_result(path):
    events = sr.from_parquet(path)
    assert run(sr.sum(events.n < 50), sr.sum(events.n >= 990)) == (50, 10, 800)
    assert run(sr.sum(events.n > sr.mean(events.n) + 450)) == (50, 900)


def test_rows_that_anything_needs_are_read(path):
    events, seen = sr.from_parquet(path), []
    cut = events.n > 950

    def note(values):
        seen.append(len(values))
        return values

    outputs = sr.sum(cut), sr.sum(events.n)
    assert run(*outputs) == (49, N.sum(), 0)
    assert "skipped by" not in sr.explain(*outputs)
    for values, rows, skipped in (
        (sr.map_items(note, events.n, dtype=np.int64)[cut], ROWS, 0),
        (sr.map_items(note, events.n[cut], dtype=np.int64), 49, 900),
    ):
        seen.clear()
        assert (*run(sr.sum(values)), sum(seen)) == (N[951:].sum(), skipped, rows)
    with pytest.raises(IndexError, match=r"row 0\b"):
        run(events["items"][:, 0][cut])
    with pytest.raises(IndexError, match="row 951"):
        run(events["items"][cut][:, 0])


def test_a_null_that_the_type_forbids_is_still_refused(path):
    events = sr.from_parquet(path, type="{holes: int64, n: float64}")
    assert run(sr.sum(events.n > 899.5)) == (100, 900)
    with pytest.raises(ValueError, match="missing values"):
        run(sr.sum(events.holes < 0))


def test_files_that_differ_are_judged_in_the_arrays_type(tmp_path):
    seconds = np.array([1, 2], "M8[s]")
    pq.write_table(pa.table({"x": np.int8([1, 2]), "t": seconds}), tmp_path / "a.parquet")
    other = {"x": [0.1, 2.5], "t": seconds.astype("M8[ns]") + 5, "w": [1, 2]}
    pq.write_table(pa.table(other), tmp_path / "b.parquet")
    pq.write_table(pa.table(other), tmp_path / "c.parquet", write_statistics=False)
    events = sr.from_parquet(tmp_path)
    assert run(sr.sum(events.x > 2)) == (2, 2)
    assert run(sr.sum(events.t == np.datetime64(2, "s"))) == (1, 0)
    assert run(sr.sum(events.t > np.datetime64(2, "s"))) == (2, 2)
    assert run(sr.sum(sr.is_none(events.w))) == (2, 2)
    events = sr.from_parquet(tmp_path, defaults={"w": 7, "s": "yes"})
    assert run(sr.sum(events.w == 7)) == (2, 2)
    assert run(sr.sum(events.w == 1)) == (2, 2)
    assert run(sr.sum(events.s == "yes")) == (6, 0)
    assert run(sr.sum(events.s == "no")) == (0, 6)


def test_key_folders_are_skipped(tmp_path):
    table = pa.table(
        {"year": [2016, 2017, 2018, None] * 6, "era": ["A", "Bb", None] * 8, "y": N[:24]}
    )
    pq.write_to_dataset(table, tmp_path, ["year", "era"])
    events, oracle = sr.from_parquet(tmp_path), ak.from_arrow(table)
    for cut, skipped in (
        (lambda e, _: e.year % 2 == 0, 12),
        (lambda e, _: (e.year == 2017) & (e.era == "Bb"), 22),
        (lambda e, lib: lib.str.starts_with(e.era, "B"), 16),
        (lambda e, lib: lib.is_none(e.era), 16),
    ):
        assert run(sr.sum(events.y[cut(events, sr)])) == (
            ak.sum(oracle.y[cut(oracle, ak)]),
            skipped,
        )


def test_damaged_statistics_are_not_believed(tmp_path):
    low = 0x1111111111111111
    pq.write_table(pa.table({"x": [low, 2 * low]}), whole := io.BytesIO(), compression="none")
    start = -8 - struct.unpack("<i", whole.getvalue()[-8:-4])[0]
    footer = whole.getvalue()[start:-8].replace(b"\x08" + b"\x11" * 8, b"\x02\x11\x11")
    content = whole.getvalue()[:start] + footer + struct.pack("<i", len(footer)) + b"PAR1"
    (tmp_path / "a.parquet").write_bytes(content)
    pq.write_table(pa.table({"x": [1]}), tmp_path / "0.parquet")
    with dask.config.set({"serrate.compile": "always"}):
        assert run(sr.sum(sr.from_parquet(tmp_path).x < 5)) == (1, 0)


def test_a_checkpoint_does_not_keep_what_wrong_statistics_gave(tmp_path):
    value = 0x1111111111111111
    pq.write_table(pa.table({"x": [value]}), whole := io.BytesIO())
    start = -8 - struct.unpack("<i", whole.getvalue()[-8:-4])[0]
    footer = whole.getvalue()[start:].replace(b"\x11" * 8, bytes(8))
    (path := tmp_path / "a.parquet").write_bytes(whole.getvalue()[:start] + footer)
    for skips, count in ((True, 0), (False, 1)):
        with dask.config.set({"serrate.skip-rows": skips}):
            result = sr.run(lambda e: sr.sum(e.x > 5), {"a": str(path)}, checkpoint=tmp_path / "c")
        assert result.outputs["a"] == count


def test_an_old_arrows_statistics_of_strings_are_not_believed(path, tmp_path):
    writer = pq.read_metadata(path).created_by.encode()
    old = b"parquet-cpp-arrow version 11.0.0".ljust(len(writer))
    (tmp_path / "a.parquet").write_bytes(path.read_bytes().replace(writer, old))
    events = sr.from_parquet(tmp_path)
    assert run(sr.sum(events.word == "w1")) == (200, 0)
    assert run(sr.sum(events.n < 100)) == (100, 900)


def test_a_run_counts_writes_and_resumes_as_if_all_were_read(path, tmp_path):
    def analyse(events):
        chosen = events[sr.fill_none(events.n > events.parameters["least"], False)]
        return sr.provenance(chosen).entry, sr.to_parquet(chosen[["n"]], tmp_path / "out")

    steps = {str(path): {"object_path": None, "steps": [[50, 420], [420, 960]]}}
    fileset = {"a": {"files": steps, "metadata": {"least": 955}}}
    for reused in (0, 2):
        result = sr.run(analyse, fileset, checkpoint=tmp_path / "saved")
        assert (result.report.rows, result.report.reused) == ({"a": 910}, reused)
        assert result.outputs["a"][0].to_list() == [956, 957, 958, 959]
    assert pq.read_table(result.outputs["a"][1])["n"].to_pylist() == [956, 957, 958, 959]


@pytest.mark.parametrize("kind", ["parquet", "root", "rntuple"])
@pytest.mark.parametrize("is_nearly_free", [True, False])
def test_other_columns_are_not_decoded_where_a_cheap_cut_rejects_all(
    kind, is_nearly_free, tmp_path, monkeypatch
):
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", 1000)
    rows, step = 6000, 300
    event = RNG.permutation(rows)
    event[::step], event[1::step] = -1, rows  # So that statistics tell nothing.
    columns = {"event": event.astype(np.int16 if is_nearly_free else np.int64)}
    columns["pt"] = ak.unflatten(RNG.random(2 * rows), 2)
    columns["pt"] = ak.from_regular(columns["pt"])
    table = ak.Array(columns)
    if kind == "parquet":
        ak.to_parquet(table, tmp_path / "a", row_group_size=step, extensionarray=False)
    else:
        with uproot.recreate(tmp_path / "a") as file:
            make = file.mktree if kind == "root" else file.mkrntuple
            tree = make("t", {k: table[k].type.content for k in table.fields})
            for start in range(0, rows, step):
                tree.extend({k: table[k][start : start + step] for k in table.fields})
    events = (sr.from_parquet if kind == "parquet" else sr.from_root)(tmp_path / "a")
    wanted = [1502, 5000]
    chosen = events.pt[(events.event == event[1502]) | (events.event == event[5000])]
    assert "rows are skipped by the values of: event\n" in sr.explain(chosen)
    found, skipped = run(chosen)
    assert found.to_list() == table.pt[wanted].to_list()
    assert skipped == rows - 2 * step if is_nearly_free else rows / 2 < skipped < rows - 2 * step


def test_a_cut_that_most_units_pass_reads_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", 300)
    with uproot.recreate(tmp_path / "a") as file:
        tree = file.mktree("t", {"x": "float64", "y": "float64"})
        for _ in range(5):
            tree.extend({"x": np.arange(300.0), "y": np.ones(300)})
    asked, read = [], Tree.read
    monkeypatch.setattr(Tree, "read", lambda *x: asked.append(x[1][3:5]) or read(*x))
    events = sr.from_root(tmp_path / "a")
    assert (*run(sr.sum(events.y[events.x == 7])), asked) == (5, 0, [(0, 1500)])
