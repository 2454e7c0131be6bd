"""``per_partition=True``: outputs, the report, bad files, writes and checkpoints."""

import collections
import os
import re
from pathlib import Path

import awkward as ak
import hist
import numpy as np
import pytest
from coffea import processor
from coffea.analysis_tools import WeightStatistics

import serrate as sr
from serrate.batch.per_partition.stored_output import UnstorableError, from_entry, to_entry
from serrate.io.reading.reader import FileReader
from tests.batch.files import corrupt, values, write

PARTS = {"rows_per_partition": 20, "per_partition": True, "scheduler": "sync"}
ALL = np.concatenate([values(k) for k in range(3)])


@pytest.fixture
def fileset(tmp_path):
    return {"a": [write(tmp_path, 0), write(tmp_path, 1)], "b": [write(tmp_path, 2)]}


def counting(events):
    return {"rows": len(events), "sum": sr.sum(events.x)}


@pytest.mark.parametrize("ask", [len, list, bool, np.asarray, ak.to_layout, lambda x: x.compute()])
def test_a_function_is_told_of_per_partition(fileset, ask):
    with pytest.raises((TypeError, NotImplementedError), match="per_partition=True") as caught:
        sr.run(lambda events: ask(events.x), fileset)
    assert ".compute()" not in str(caught.value)
    assert sr.run(lambda events: [ask(events.x[:1])], fileset, **PARTS).report.traces == 6


def test_reductions_and_rows_merge_by_meaning(fileset):
    def analysis(events):
        x = events.x[: len(events)]
        filled = sr.hist.Hist.new.Reg(4, -3, 3).Double().fill(x)
        reduced = {f.__name__: f(x) for f in (sr.sum, ak.max, sr.min, sr.mean, ak.std)}
        return reduced | {
            "ratio": sr.sum(x) / sr.num(x, axis=0),
            "all": sr.all(x < 2),
            "x": x,
            "h": filled,
        }

    result = sr.run(analysis, fileset, **PARTS)
    for output, x in ((result.merged(), ALL), (result.outputs["a"], ALL[:80])):
        for name in ("sum", "max", "min", "mean", "std"):
            assert output[name] == pytest.approx(getattr(np, name)(x))
        assert (output["ratio"], output["all"]) == (pytest.approx(x.mean()), np.all(x < 2))
        assert output["x"].to_list() == x.tolist()
        assert output["h"] == hist.Hist.new.Reg(4, -3, 3).Double().fill(x)


def test_outputs_that_cannot_be_added_are_named(fileset):
    with pytest.raises(TypeError, match=r"output\['a'\]\['odd'\].*\n.*In a list"):
        sr.run(lambda events: {"a": {"odd": object()}}, fileset, **PARTS)


def test_only_the_needed_columns_are_read_and_each_once(tmp_path, monkeypatch):
    path, asked, calls = str(tmp_path / "wide.parquet"), [], []
    ak.to_parquet(ak.Array([{"a": 1, "b": 2, "jets": [{"pt": 1.0, "eta": 2.0}]}] * 5), path)
    read = FileReader.__call__
    monkeypatch.setattr(FileReader, "__call__", lambda *x: asked.extend(x[0].origins) or read(*x))
    monkeypatch.setattr(sr, "calls", calls, raising=False)

    def analysis(events):
        doubled = sr.map_items(lambda x: sr.calls.append(len(x)) or 2 * x, events.a, dtype="int64")
        theirs = sr.to_awkward(events.jets)
        return [float(sr.sum(doubled)), (doubled + events.a).to_list(), ak.sum(theirs.pt)]

    assert sr.run(analysis, {"a": [path]}, **PARTS).merged() == [10, [3] * 5, 5]
    assert [key.column for key in asked if key.role == "data"] == ["a", "jets.pt"]
    assert calls == [5]


def test_the_report_lists_the_lines_that_asked(fileset):
    report = sr.run(counting, fileset, **PARTS).report
    assert (report.level, report.rows, report.partitions) == ("deferred", {"a": 80, "b": 40}, 6)
    assert report.backends["numpy"]["rows"] == 120
    (line,) = report.slow_lines
    assert (line.calls, line.instead) == (6, "sr.num(array, axis=0)")
    assert re.search(r"test_functions.py:\d+ .*len\(events\).*\n.* s in 6 calls", report.advice())


def test_a_bad_file_is_skipped_even_if_the_analysis_catches_its_error(fileset):
    def analysis(events):
        try:
            return {"rows": len(events.x.to_list())}
        except Exception:
            return {"rows": 1000}

    corrupt(fileset["a"][1], group=2, column=0)
    os.remove(fileset["b"][0])
    fileset["b"].append(fileset["a"][0])
    with pytest.raises(sr.io.UnreadableFileError):
        sr.run(analysis, {"a": fileset["a"]}, **PARTS)
    with pytest.warns(RuntimeWarning, match="2 files"):
        result = sr.run(analysis, fileset, on_bad_file="skip", **PARTS)
    assert result.outputs == {"a": {"rows": 60}, "b": {"rows": 40}}
    assert result.report.rows == {"a": 60, "b": 40}
    assert [(x.start, x.stop) for x in result.report.failures] == [(20, 40), (None, None)]


def test_a_failed_check_names_its_line_and_its_rows(fileset):
    with pytest.raises(IndexError, match=r"(?s)test_functions.py.*\[:, 1\].*parquet, rows \d+ to"):
        sr.run(lambda events: events.x[:, None][events.x[:, None] > 0][:, 1], fileset, **PARTS)


def test_writes_go_to_a_folder_for_each_dataset_and_commit(fileset, tmp_path):
    def analysis(events):
        kept = events[events.x > 0]
        kept["entry"] = sr.provenance(kept).entry
        ak.to_parquet(
            kept.x,
            tmp_path
            / f"own-{Path(events.metadata['filename']).stem}-{events.metadata['entrystart']}",
        )
        return {"paths": sr.to_parquet(kept[["x", "entry"]], tmp_path / "skim")}

    assert len(sr.run(analysis, fileset, **PARTS).merged()["paths"]) == 6
    skim = sr.from_parquet(tmp_path / "skim" / "b").compute()
    assert skim.entry.to_list() == np.flatnonzero(values(2) > 0).tolist()
    assert ak.from_parquet(tmp_path / "own-2-0").to_list() == [x for x in values(2)[:20] if x > 0]


def test_a_checkpoint_is_reused_until_what_the_analysis_reads_changes(fileset, tmp_path):
    table = tmp_path / "tables" / "scale.txt"
    table.parent.mkdir()

    def scaled(events):
        return {"rows": len(events) * int(table.read_text()), "sum": sr.sum(events.x)}

    def run(scale):
        if scale:
            table.write_text(scale)
        result = sr.run(scaled, fileset, checkpoint=tmp_path / "saved", **PARTS)
        assert result.merged()["sum"] == pytest.approx(ALL.sum())
        return result.report.reused, result.merged()["rows"], result.report.rows["a"]

    assert [run("1"), run(None), run("20")] == [(0, 120, 80), (6, 120, 80), (0, 2400, 80)]


def test_an_output_that_needs_a_pickle_is_computed_again(fileset, tmp_path):
    def analysis(events):
        return collections.defaultdict(lambda: 0, rows=len(events))

    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="6 partitions are not in the .* stored safely"):
            result = sr.run(analysis, fileset, checkpoint=tmp_path / "saved", **PARTS)
        assert (result.report.reused, result.merged()) == (0, {"rows": 120})


def test_outputs_are_stored_exactly_or_not_at_all():
    growing = hist.Hist.new.StrCat([], growth=True, name="c", label="C").Var([0, 1, 3]).Weight()
    plain = [
        None,
        True,
        2**70,
        float("inf"),
        "a",
        b"b",
        1j,
        (1, [2]),
        {(1, 2): {3}},
        np.float32(1.5),
    ]
    mappings = [collections.Counter(a=1), collections.defaultdict(list, a=[1])]
    mappings += [processor.defaultdict_accumulator(int, a=1), processor.dict_accumulator(a=1)]
    for value in [*plain, *mappings, growing.fill("x", [0.5, 7], weight=2)]:
        again = from_entry(to_entry(value))
        assert (type(again), repr(again), again) == (type(value), repr(value), value)
    others = [np.eye(2), np.array(["ab"]), sr.Array([[1], None]), ak.Array([{"x": [1.5]}])]
    others += [processor.column_accumulator(np.arange(3)), WeightStatistics(1.0, n=2)]
    assert repr(from_entry(to_entry(others))) == repr(others)
    for value in (object(), np.array([None]), print):
        with pytest.raises(UnstorableError):
            to_entry(value)
