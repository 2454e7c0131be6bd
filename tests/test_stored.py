"""What each release wrote still opens. The samples lie beside the public test files."""

import json

import fsspec
import numpy as np
import pytest

import serrate as sr
from serrate.batch.checkpoint.store import Checkpoint, encode


@pytest.fixture(scope="module")
def releases(data_folder):
    found = sorted(data_folder.parent.glob("stored/*/rows.json"))
    if not found:
        pytest.skip(f"there are no stored samples beside {data_folder}")
    return {path.parent: json.loads(path.read_text(encoding="utf-8")) for path in found}


@pytest.mark.parametrize("format", ["parquet", "json"])
def test_written_folders_open(releases, format):
    for folder, rows in releases.items():
        assert getattr(sr, f"from_{format}")(folder / format).compute().to_list() == rows


def test_root_files_open(releases):
    for folder, rows in releases.items():
        events = sr.from_root(folder / "root", schema="nanoaod")
        assert events.run.compute().to_list() == [row["run"] for row in rows]
        assert events.Jet[["pt", "ok"]].compute().to_list() == [row["Jet"] for row in rows]


def test_buffers_open(releases):
    for folder, rows in releases.items():
        saved = json.loads((folder / "buffers.json").read_text(encoding="utf-8"))
        with np.load(folder / "buffers.npz") as buffers:
            assert sr.from_buffers(saved["form"], saved["length"], dict(buffers)).to_list() == rows


def test_checkpoint_entries_open(releases):
    for folder in releases:
        checkpoint = Checkpoint(fsspec.filesystem("file"), str(folder / "checkpoint"))
        entries = sorted(folder.glob("checkpoint/v1/*/*.partial"))
        assert entries
        for path in entries:
            assert encode(checkpoint.load(path.stem), path.stem) == path.read_bytes()
