"""A folder reads as the old data, the new data or an error, whatever happens to its write."""

import itertools
import os

import awkward as ak
import dask
import numpy as np
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.io.files import storage
from tests.oracle import partitioned

OLD, NEW = ak.Array({"x": [0] * 8}), ak.Array({"x": range(1, 7)})


def values(paths):
    return sr.from_parquet(paths).x.compute().to_list()


def failing(rows):
    calls = itertools.count()

    def refuse_the_third(x):
        if len(x) and next(calls) == 2:
            raise RuntimeError("no")
        return x

    return sr.zip({"x": sr.map_items(refuse_the_third, rows.x, dtype="int64")})


def test_a_failed_overwrite_keeps_the_old_data(tmp_path):
    sr.to_parquet(partitioned(OLD, 2, 4, 6), tmp_path).compute()
    with pytest.raises(RuntimeError):
        sr.to_parquet(failing(partitioned(NEW, 2, 4)), tmp_path, overwrite=True).compute()
    assert values(tmp_path) == values(tmp_path / "*.parquet") == [0] * 8


@pytest.mark.parametrize("pattern", ["", "b", "b/*", "*/*.parquet", "**/*.parquet"])
def test_an_unfinished_write_is_refused_until_it_is_run_again(tmp_path, pattern):
    sr.to_parquet(sr.Array(OLD), tmp_path / "a")
    with pytest.raises(RuntimeError):
        sr.to_parquet(failing(partitioned(NEW, 2, 4)), tmp_path / "b").compute(scheduler="sync")
    with pytest.raises(sr.io.UnreadableFileError, match="b: a write to it is unfinished"):
        values(tmp_path / pattern)
    files = sr.to_parquet(partitioned(NEW, 2, 4), tmp_path / "b").compute()
    assert values(tmp_path / pattern)[-6:] == NEW.x.to_list()
    assert sorted(map(str, (tmp_path / "b").iterdir())) == files


def test_publishing_that_is_cut_short_is_refused_and_can_be_finished(tmp_path, monkeypatch):
    old = sr.to_parquet(partitioned(OLD, 2, 4, 6), tmp_path).compute()
    write, rename = sr.to_parquet(partitioned(NEW, 2, 4), tmp_path, overwrite=True), storage.rename

    def rename_all_but_one(system, path, target):
        if target == old[1]:
            raise OSError("the server has gone")
        rename(system, path, target)

    monkeypatch.setattr(storage, "rename", rename_all_but_one)
    with pytest.raises(OSError, match="has gone"):
        write.compute()
    monkeypatch.undo()
    for paths in (tmp_path, tmp_path / "*.parquet", old[0]):
        with pytest.raises(OSError, match="unfinished"):
            values(paths)
    assert values(write.compute()) == values(tmp_path) == NEW.x.to_list()


def test_a_rerun_reuses_the_parts_that_were_finished(tmp_path):
    paths = [
        sr.to_parquet(sr.Array(NEW[k : k + 2]), tmp_path / f"{k}.parquet")[0] for k in (0, 2, 4)
    ]
    os.rename(paths[1], tmp_path / "away")

    def run():
        def analyse(events):
            return sr.to_parquet(events, tmp_path / "out", overwrite=True)

        return sr.run(analyse, {"a": paths}, checkpoint=tmp_path / "saved", scheduler="sync")

    with pytest.raises(FileNotFoundError):
        run()
    staged = len(list((tmp_path / "out" / "a").glob(".serrate-*")))
    os.rename(tmp_path / "away", paths[1])
    result = run()
    assert result.report.reused == staged > 0
    assert run().report.reused == 3
    os.remove(result.outputs["a"][0])
    pq.write_table(pq.read_table(paths[0]), result.outputs["a"][2])
    assert run().report.reused == 1
    assert values(tmp_path / "out") == NEW.x.to_list()


@pytest.mark.parametrize("compute", [sr.compute, dask.compute])
def test_writes_that_would_collide_are_refused_before_any_work(tmp_path, compute):
    rows, out = partitioned(NEW, 2), tmp_path / "out"
    (tmp_path / "link").symlink_to(out)
    with pytest.raises(ValueError, match="two writes go to"):
        compute(sr.to_parquet(rows, out), sr.to_parquet(rows[rows.x > 2], tmp_path / "link"))
    assert not out.exists()
    stored = sr.from_parquet(sr.to_parquet(sr.Array(OLD), out))
    with pytest.raises(ValueError, match="read in the same computation"):
        compute(sr.to_parquet(rows, out, overwrite=True), sr.sum(stored.x))
    assert values(out) == [0] * 8


def test_datasets_keep_out_of_each_others_folders(tmp_path):
    a, b = (sr.to_parquet(sr.Array(NEW), tmp_path / "in" / name) for name in "ab")

    def to(folder):
        return lambda events: sr.to_parquet(events, tmp_path / folder, overwrite=True)

    with pytest.raises(ValueError, match="within the folder of the dataset 'skim'"):
        sr.run(to("skim"), {"skim": a, "other": b})
    with pytest.raises(ValueError, match="read in the same computation"):
        sr.run(to("in"), {"b": a, "c": b})
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize("kind", ["parquet", "json", "root"])
@pytest.mark.parametrize("name", ["a::b", "a[1]", "a*", "a?b=c", "a b#%20"])
def test_the_name_of_a_folder_stays_text(tmp_path, kind, name):
    files = getattr(sr, f"to_{kind}")(partitioned(NEW, 2), tmp_path / name).compute()
    assert os.listdir(tmp_path) == [name]
    for paths in (files, tmp_path / name):
        assert getattr(sr, f"from_{kind}")(paths).compute().to_list() == NEW.to_list()


@pytest.mark.parametrize("name", ["a[1]", "a/b", "a:b", "a b", "a.b", "a;1", "é", "a*", "a(b)"])
def test_a_branch_keeps_its_name_or_is_refused(tmp_path, name):
    rows = [{name: 1.5}, {name: 2.5}]
    if {*name} & {*"[/:"}:
        with pytest.raises(ValueError, match="a branch cannot be named"):
            sr.to_root(sr.Array(rows), tmp_path)
    else:
        assert sr.from_root(sr.to_root(sr.Array(rows), tmp_path)).compute().to_list() == rows


@pytest.mark.parametrize("compile", ["never", "always"])
def test_row_groups_do_not_depend_on_the_tiles(tmp_path, compile):
    rows = ak.Array({"x": ak.unflatten(np.arange(60_000), np.tile([0, 1, 5], 10_000))})
    write = sr.to_parquet(partitioned(rows), tmp_path, row_group_size=7_000)
    # So little memory that tiles are halved, and the work on their rows begins again.
    with dask.config.set({"serrate.memory-limit": "100kB", "serrate.compile": compile}):
        (path,) = write.compute()
    metadata = pq.read_metadata(path)
    sizes = [metadata.row_group(k).num_rows for k in range(metadata.num_row_groups)]
    assert sizes == [7_000] * 4 + [2_000]
    assert ak.array_equal(ak.from_parquet(path), rows)


def test_wide_rows_are_written_before_a_group_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.writing.part_writer.GROUP_BYTES", 1000)
    (source,) = sr.to_parquet(sr.Array({"x": np.arange(1000)}), tmp_path / "in", row_group_size=200)
    monkeypatch.setattr("serrate.io.stored.CHUNK_BYTES", 100)
    (path,) = sr.to_parquet(sr.from_parquet(source), tmp_path / "out").compute()
    assert pq.read_metadata(path).num_row_groups > 1
    assert values(path) == list(range(1000))


def stored(path, x):
    return sr.to_parquet(sr.Array({"x": x, "y": x}), path, overwrite=True)[0]


def damaged_in_y(path, x):
    column = pq.read_metadata(stored(path, x)).row_group(0).column(1)
    with open(path, "r+b") as file:
        file.seek(column.data_page_offset)
        file.write(b"\xff" * 12)
    return path


def test_a_run_that_fails_keeps_the_old_data_of_every_dataset(tmp_path):
    def run(**fileset):
        def analyse(events):
            return sr.to_parquet(events, tmp_path / "out", overwrite=True)

        sr.run(analyse, fileset, scheduler="sync")

    old, new = stored(tmp_path / "old.parquet", [0]), stored(tmp_path / "new.parquet", [1])
    bad = damaged_in_y(tmp_path / "bad.parquet", [2])
    run(a=[old], b=[old])
    for fileset in ({"a": [new], "b": [bad]}, {"a": [bad], "b": [new]}):
        with pytest.raises(sr.io.UnreadableFileError):
            run(**fileset)
        assert values(tmp_path / "out") == [0, 0]


def test_a_run_publishes_only_its_last_round(tmp_path):
    paths = [stored(tmp_path / "a.parquet", [1, 2]), damaged_in_y(tmp_path / "b.parquet", [3])]

    def analyse(events):
        later = sr.sum(events.y[events.x > sr.mean(events.x)])
        return sr.to_parquet(events[["x"]], tmp_path / "out"), later

    with pytest.warns(RuntimeWarning):
        result = sr.run(analyse, {"a": paths}, on_bad_file="skip")
    assert (values(tmp_path / "out"), result.outputs["a"][1]) == ([1, 2], 2)


def test_a_write_that_an_analysis_does_not_return_leaves_nothing(tmp_path):
    def analyse(events):
        sr.to_parquet(events, tmp_path / "out")
        return sr.sum(events.x)

    with pytest.warns(RuntimeWarning, match="nothing was written"):
        assert sr.run(analyse, {"a": [stored(tmp_path / "a.parquet", [1, 2])]}).outputs["a"] == 3
    assert not (tmp_path / "out").exists()


def test_two_writes_that_meet_in_a_datasets_folder_are_refused(tmp_path):
    def analyse(events):
        return [sr.to_parquet(events, tmp_path / x, overwrite=True) for x in ("out", "out/a")]

    with pytest.raises(ValueError, match="two writes go to"):
        sr.run(analyse, {"a": [stored(tmp_path / "a.parquet", [1])]})


@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_a_write_that_is_published_just_after_a_listing_is_noticed(tmp_path, monkeypatch, pattern):
    sr.to_parquet(partitioned(OLD, 4), tmp_path).compute()
    writes = [sr.to_parquet(partitioned(NEW, 2, 4), tmp_path, overwrite=True)]
    monkeypatch.setattr(
        "serrate.io.files.paths.require_no_marker", lambda *_: writes and writes.pop().compute()
    )
    with pytest.raises(sr.io.UnreadableFileError, match="being written"):
        values(tmp_path / pattern)
    assert values(tmp_path / pattern) == NEW.x.to_list()


def test_an_unfinished_write_does_not_hide_its_inputs(tmp_path):
    stored(tmp_path / "raw_1.parquet", [1, 2])
    (tmp_path / "_serrate-unfinished-parquet").touch()
    assert values(tmp_path / "raw_*.parquet") == [1, 2]
    with pytest.raises(sr.io.UnreadableFileError, match="unfinished"):
        values(tmp_path / "serrate-*")
