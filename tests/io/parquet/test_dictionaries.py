"""Strings worked on as codes, against plain Python on the same rows."""

import collections
import itertools
import tracemalloc

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.execution.worker import task
from serrate.io import stored

WORDS = ["", "a", "ab", "AB", "b", "é", "éa", "a" * 30, "a" * 31, "zz\0"]
WRITERS = {
    "coded": {},
    "plain": {"use_dictionary": False},
    "overflowing": {"dictionary_pagesize_limit": 40, "data_page_size": 1, "write_batch_size": 50},
}


@pytest.fixture(params=WRITERS)
def table(request, tmp_path, monkeypatch):
    """Yield some rows in Python and from a file, and check that codes were used if it has them."""
    rng = np.random.default_rng(1)

    def word(row):
        return None if rng.random() < 0.1 else WORDS[rng.integers(2 + row // 40)]

    rows = [
        {"n": k, "name": word(k), "tags": [word(k) or "" for _ in range(rng.integers(4))]}
        for k in range(350)
    ]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=60, **WRITERS[request.param])
    monkeypatch.setattr(stored, "CHUNK_ROWS", 130)
    used, values = [], task.dictionary_values
    monkeypatch.setattr(task, "dictionary_values", lambda x: used.append(x) or values(x))
    with dask.config.set({"serrate.compile": "always", "scheduler": "sync"}):
        yield rows, sr.from_parquet(path, rows_per_partition=180)
    assert request.param == "overflowing" or bool(used) == (request.param == "coded")


def test_functions_of_single_strings(table):
    rows, lazy = table
    name, long = lazy.name[lazy.n % 3 > 0], "a" * 30
    cases = [
        (name == "ab", lambda x: x == "ab"),
        (long != name, lambda x: x != long),
        (sr.str.length(name), len),
        (sr.str.starts_with(name, "é"), lambda x: x.startswith("é")),
        (sr.str.ends_with(name, long), lambda x: x.endswith(long)),
        (sr.str.upper(name), str.upper),
        (sr.str.lower(name) == "ab", lambda x: x.lower() == "ab"),
        (name, str),
    ]
    names = [row["name"] for row in rows if row["n"] % 3]
    known = sr.str.is_in(name, ["b", None])
    *found, known = sr.compute(*(lazy for lazy, _ in cases), known)
    for each, (_, function) in zip(found, cases, strict=True):
        assert each.to_list() == [None if x is None else function(x) for x in names]
    assert known.to_list() == [x in ("b", None) for x in names]


def test_sorting_and_runs_in_lists(table):
    rows, lazy = table
    ordered = sr.sort(lazy.tags, axis=1)
    found, runs = sr.compute(ordered, sr.run_lengths(ordered))
    expected = [sorted(row["tags"], key=str.encode) for row in rows]
    assert found.to_list() == expected
    assert runs.to_list() == [[len([*x]) for _, x in itertools.groupby(y)] for y in expected]


def test_groups_that_are_reduced(table):
    rows, lazy = table
    groups = sr.group_by(lazy, [lazy.name, lazy.n % 2])
    found = sr.compute(groups.name[:, 0], groups.n[:, 0], sr.sum(groups.n, axis=1))
    expected = collections.defaultdict(list)
    for row in rows:
        expected[row["name"] is None, row["name"], row["n"] % 2].append(row["n"])
    assert list(zip(*map(sr.to_list, found), strict=True)) == [
        (key[1], x[0], sum(x)) for key, x in sorted(expected.items())
    ]


def test_histograms_of_labels(table):
    rows, lazy = table
    counts = collections.Counter(x for row in rows for x in row["tags"])
    grown, fixed = sr.compute(
        sr.hist.Hist.new.StrCat([], growth=True).Int64().fill(lazy.tags),
        sr.hist.Hist.new.StrCat(["b", "é"]).Int64().fill(lazy.tags),
    )
    assert {label: grown[label] for label in grown.axes[0]} == counts
    assert fixed.values().tolist() == [counts["b"], counts["é"]]


def test_a_failed_check_names_its_row(table):
    rows, lazy = table
    bad = "|".join(str(x["n"]) for x in rows if x["name"] == "b" and not x["tags"])
    with pytest.raises(IndexError, match=f"row ({bad})\n"):
        lazy.tags[sr.fill_none(lazy.name == "b", False)][:, 0].compute()


def test_an_entry_that_a_cut_rejects_need_not_be_text(tmp_path):
    words = pa.array([b"a", b"\xff\xfe\xf0", b"b"]).view(pa.string())
    pq.write_table(pa.table({"name": words}), tmp_path / "a.parquet")
    name = sr.from_parquet(tmp_path).name
    with dask.config.set({"serrate.compile": "always"}):
        assert sr.str.upper(name[sr.str.is_ascii(name)]).compute().to_list() == ["A", "B"]
        with pytest.raises(ValueError, match="UTF8"):
            sr.str.upper(name).compute()


def test_work_on_a_dictionary_may_exceed_the_memory_limit(tmp_path):
    pq.write_table(pa.table({"name": list(map(str, range(9000)))}), tmp_path / "a.parquet")
    padded = sr.str.rpad(sr.from_parquet(tmp_path).name, 200)
    with dask.config.set({"serrate.compile": "always", "serrate.memory-limit": "2MB"}):
        assert sr.sum(sr.str.length(padded)).compute() == 9000 * 200


def test_totals_do_not_pile_up_as_dictionaries_come_and_go(tmp_path, monkeypatch):
    names = (["a"] * 100 + list(map(str, range(100)))) * 15
    options = {"row_group_size": 100, **WRITERS["overflowing"]}
    pq.write_table(pa.table({"name": names}), tmp_path / "a.parquet", **options)
    monkeypatch.setattr(stored, "CHUNK_ROWS", 100)
    bins = 200_000
    lengths = sr.str.length(sr.from_parquet(tmp_path).name)
    filled = sr.hist.Hist.new.Integer(0, bins).Int64().fill(lengths)
    with dask.config.set({"serrate.compile": "always", "scheduler": "sync"}):
        assert filled.compute().values()[:3].tolist() == [0, 1650, 1350]
        tracemalloc.start()
        try:
            filled.compute()
            assert tracemalloc.get_traced_memory()[1] < 10 * 8 * bins
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("steps", [None, [[7, 200]]])
def test_a_batch_run(table, tmp_path, steps):
    rows = table[0][slice(*steps[0])] if steps else table[0]
    fileset = {"all": {"files": {str(tmp_path / "a.parquet"): {"steps": steps}}}}
    for reused in (0, 1):
        result = sr.run(
            lambda events: sr.sum(sr.str.lower(events.name) == "ab"),
            fileset,
            checkpoint=tmp_path / "checkpoint",
        )
        assert result.outputs["all"] == sum(row["name"] in ("ab", "AB") for row in rows)
        assert result.report.reused == reused
