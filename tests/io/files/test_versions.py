"""A file that changes while it is in use is never read as half of each."""

import dataclasses
import os
import shutil
import time

import fsspec
import numpy as np
import pytest

import serrate as sr
from serrate.io.files.versions import Version, version_of


@pytest.mark.parametrize("kind", ["parquet", "json", "root"])
@pytest.mark.parametrize("rows_per_partition", [None, 100_000])
def test_a_change_within_or_between_tasks_is_an_error(tmp_path, kind, rows_per_partition):
    path = tmp_path / ("a.jsonl" if kind == "json" else f"a.{kind}")

    def publish(value):
        rows = sr.Array({"x": np.full(150_000, value)})
        getattr(sr, f"to_{kind}")(rows, path, overwrite=True)

    def changing(x):
        if not changed:
            changed.append(publish(2.0))
        return x

    changed = []
    publish(1.0)
    x = getattr(sr, f"from_{kind}")(path, rows_per_partition=rows_per_partition).x
    with pytest.raises(sr.io.UnreadableFileError, match="has changed"):
        sr.sum(sr.map_items(changing, x, dtype="float64")).compute(scheduler="sync")


@pytest.mark.parametrize("folder", ["{}", "memory://{}"])
def test_a_cluster_does_not_give_back_rows_that_it_kept_of_a_changed_file(
    tmp_path, cluster_client, folder
):
    paths = [f"{folder.format(tmp_path)}/{k}.parquet" for k in range(2)]
    keys = []
    for value in (1, 2):
        if value == 1:
            sr.to_parquet(sr.Array({"x": [0]}), paths[0])
        sr.to_parquet(sr.Array({"x": [value]}), paths[1], overwrite=True)
        keys.append(sr.from_parquet(paths).x.__dask_keys__())
    assert keys[0] != keys[1] == sr.from_parquet(paths).x.__dask_keys__()
    if os.path.exists(paths[0]):
        kept = sr.from_parquet(paths).x.persist(scheduler=cluster_client)
        assert kept.compute(scheduler=cluster_client).to_list() == [0, 2]
        sr.to_parquet(sr.Array({"x": [3]}), paths[1], overwrite=True)
        again = sr.from_parquet(paths).x.persist(scheduler=cluster_client)
        assert again.compute(scheduler=cluster_client).to_list() == [0, 3]


def test_an_old_copy_at_another_site_is_no_change():
    first = Version.told({"size": 5, "mtime": 1000})
    assert not first.is_replaced_by(Version.told({"size": 5, "mtime": 2000}))
    assert first.is_replaced_by(Version.told({"size": 6, "mtime": 2000}))
    assert first.is_replaced_by(Version.told({"size": 5, "mtime": first.seen}))


@pytest.mark.parametrize("swap", ["link", "folder"])
def test_another_old_file_of_the_same_size_is_a_change(tmp_path, monkeypatch, swap):
    for value in (1, 2):
        (tmp_path / f"v{value}").mkdir()
        (path := tmp_path / f"v{value}" / "a.jsonl").write_text(f'{{"x": {value}}}\n')
        os.utime(path, (1000, 1000))  # As if from one archive.
    put = os.symlink if swap == "link" else os.rename
    put(tmp_path / "v1", tmp_path / "latest")
    # A time of change cannot be set back, so the reader is called an hour from now.
    monkeypatch.setattr("serrate.io.files.paths.version_of", lambda *x: later(version_of(*x)))
    x = sr.from_json(tmp_path / "latest" / "a.jsonl").x
    assert x.compute(scheduler="sync").to_list() == [1]

    os.rename(tmp_path / "latest", tmp_path / "previous")
    put(tmp_path / "v2", tmp_path / "latest")
    with pytest.raises(sr.io.UnreadableFileError, match="has changed"):
        x.compute(scheduler="sync")


def later(version):
    return dataclasses.replace(version, seen=time.time() + 3600)


@pytest.mark.parametrize(
    ("modified", "is_replaced"), [(1000.25, False), (1000, False), (1000.5, True), (999, True)]
)
def test_a_workers_copy_must_be_elsewhere_older_and_of_one_time(tmp_path, modified, is_replaced):
    (tmp_path / "a").write_text("rows")
    os.utime(tmp_path / "a", (1000.25, 1000.25))
    first = version_of(fsspec.filesystem("file"), tmp_path / "a")
    time.sleep(0.02)  # A tick of the kernel's clock, so that the copy has its own time of change.
    shutil.copy(tmp_path / "a", tmp_path / "b")
    os.utime(tmp_path / "b", (modified, modified))
    copy = version_of(fsspec.filesystem("file"), tmp_path / "b")
    assert later(first).is_replaced_by(copy)
    copy = dataclasses.replace(copy, machine="worker")
    assert first.is_replaced_by(copy)
    assert later(first).is_replaced_by(copy) == is_replaced


@pytest.mark.parametrize("folder", ["{}", "memory://{}"])
def test_head_notices_a_change(tmp_path, folder):
    path = f"{folder.format(tmp_path)}/a.parquet"
    rows = sr.from_parquet(sr.to_parquet(sr.Array({"x": range(8)}), path))
    sr.to_parquet(sr.Array({"x": range(100, 108)}), path, overwrite=True)
    with pytest.raises(sr.io.UnreadableFileError, match="has changed"):
        rows.head(2)
