"""Randomly damaged files must be refused as unreadable, or else read as rows that make sense.

CI runs a few, seeded. To search for longer, set SERRATE_FUZZ_SECONDS and SERRATE_FUZZ_SEED.
"""

import itertools
import os
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

import awkward as ak
import numpy as np
import pytest
import uproot

from serrate.io.errors import MissingTreeError, UnreadableFileError
from tests.io.root.files import DATA, opened, with_plain_record
from tests.io.sources import DATA as PUBLIC
from tests.io.sources import rows_of, same_rows, source_of

CASES_A_SAMPLE = 12
MOST_SECONDS = 10
CODECS = {
    "none": None,
    "zlib": uproot.ZLIB(1),
    "lzma": uproot.LZMA(1),
    "lz4": uproot.LZ4(1),
    "zstd": uproot.ZSTD(1),
}
NUMBERS = [0, 1, -1, 2**15, 2**24, 2**30, 2**31 - 1, -(2**31)]


class Sample(NamedTuple):
    """A sound file, the spans of it to damage, and whether checksums cover all of its values."""

    name: str
    tree: str
    data: bytes
    spans: list
    is_checksummed: bool
    columns: dict
    refused: int


def contents(path, tree):
    """Return the type and the values of each column, and the number of those left out."""
    source = source_of(path, tree, rows_per_partition=100)
    rows = rows_of(source)
    types = source.type.contents
    columns = {name: (types[name], [row[name] for row in rows]) for name in types}
    return columns, len(opened(path, tree).refused)


def sample_of(path, tree, is_checksummed=False):
    with uproot.open(path) as file:
        found = file[tree]
        if isinstance(found, uproot.TTree):
            data, start = with_plain_record(path, tree)
            baskets = [
                (int(seek), int(seek + size))
                for branch in found.itervalues()
                for seek, size in zip(
                    branch.member("fBasketSeek"), branch.member("fBasketBytes"), strict=True
                )
                if seek
            ]
            # Half of the damage is to the tree's record.
            spans = baskets + [(start, len(data))] * max(len(baskets), 1)
        else:
            data = Path(path).read_bytes()
            spans = [(0, len(data))]
    return Sample(f"{path.name}:{tree}", tree, data, spans, is_checksummed, *contents(path, tree))


def write(path, compression, has_strings):
    counts = np.arange(200) % 3
    values = np.arange(counts.sum()) % 4
    columns = {
        "Jet": ak.unflatten(ak.zip({"pt": np.float32(values), "id": values}), counts),
        "cells": ak.Array(np.arange(800).reshape(200, 2, 2) % 5),
    }
    if has_strings:
        columns["label"] = ak.Array(["", "muon", "electron", "tau"] * 50)
    with uproot.recreate(path, compression=compression) as file:
        tree = file.mktree("t", {name: array.type.content for name, array in columns.items()})
        for start in (0, 100):
            tree.extend({name: array[start : start + 100] for name, array in columns.items()})
    return path


@pytest.fixture
def samples(tmp_path):
    found = [
        sample_of(write(tmp_path / f"{name}.root", codec, False), "t", name not in ("none", "zstd"))
        for name, codec in CODECS.items()
    ]
    found.append(sample_of(write(tmp_path / "labels.root", CODECS["zlib"], True), "t", True))
    found += [sample_of(DATA / "unusual.root", x) for x in ("twice_modelled", "odd", "embedded")]
    found += [sample_of(DATA / f"{name}.root", "T") for name in ("strings", "lep_first")]
    found.append(sample_of(DATA / "extended.root", "T", is_checksummed=True))
    # All of this one's baskets are embedded.
    if (PUBLIC / "root/scouting_nano.root").exists():
        found.append(sample_of(PUBLIC / "root/scouting_nano.root", "Events"))
    return found


def damaged(random, sample):
    """Return a file's bytes with a bit flipped, or a byte, a number or a short run replaced."""
    data = bytearray(sample.data)
    at = random.randrange(*random.choice(sample.spans))
    new = random.choice(
        [
            bytes([data[at] ^ 1 << random.randrange(8)]),
            random.randbytes(1),
            random.choice(NUMBERS).to_bytes(4, signed=True),
            random.randbytes(random.randrange(2, 16)),
        ]
    )[: len(data) - at]
    data[at : at + len(new)] = new
    return data


def check(sample, path):
    try:
        columns, refused = contents(path, sample.tree)
    except (UnreadableFileError, MissingTreeError):
        return
    assert len(columns) + refused >= len(sample.columns) + sample.refused, "a column is lost"
    [rows] = {len(values) for _, values in sample.columns.values()}
    for name, (type, values) in columns.items():
        assert len(values) == rows, f"{name} has {len(values)} rows"
        # Nothing shows that a name or a type is damaged, if it is still a possible one.
        sound_type, sound_values = sample.columns.get(name, (None, None))
        if sample.is_checksummed and type == sound_type:
            assert same_rows(values, sound_values), f"{name} is misread"


@pytest.mark.filterwarnings("ignore::RuntimeWarning:uproot")
def test_damage_is_an_error_or_leaves_sound_rows(samples, tmp_path):
    deadline = time.monotonic() + float(os.environ.get("SERRATE_FUZZ_SECONDS", 0))
    failures, cases = [], 0
    for batch in itertools.count(int(os.environ.get("SERRATE_FUZZ_SEED", 0))):
        for sample, k in itertools.product(samples, range(CASES_A_SAMPLE)):
            cases += 1
            path, start = tmp_path / f"{cases}.root", time.process_time()
            path.write_bytes(damaged(Random(f"{batch} {sample.name} {k}"), sample))
            # A long search goes on after a fault, and reports them all.
            try:
                check(sample, path)
                assert time.process_time() - start < MOST_SECONDS, "it took too long"
                path.unlink()
            except Exception as failure:
                failures.append(f"seed {batch}, {sample.name}, {path}: {failure!r:.300}")
        print(f"batch {batch}: {cases} cases, {len(failures)} faults so far")
        if time.monotonic() > deadline:
            break
    assert not failures, "\n".join(failures)
