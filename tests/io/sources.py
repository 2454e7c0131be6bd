"""Reading a source chunk by chunk, with no planner in between."""

import os
import pickle
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.awkward import layout_to_awkward
from serrate.io.files.paths import find_files, listed
from serrate.io.parquet.format import PARQUET
from serrate.io.reading.options import ReadOptions
from serrate.io.reading.source import FileSource
from serrate.io.reading.survey import survey
from serrate.io.root.format import ROOT
from serrate.layouts.buffers import blank, from_buffers, to_buffers

DATA = Path(os.environ.get("SERRATE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))


def public(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in SERRATE_TEST_DATA")
    return str(DATA / name)


def source_of(paths, tree=None, **options):
    urls, options = listed(paths), ReadOptions(**options)
    format = ROOT if urls[0].endswith(".root") else PARQUET
    files = find_files([(url, tree) for url in urls], format.suffixes, options.storage_options)
    open = format.opener(files, options)
    return FileSource(format, open, survey(format, open, files, options), options)


def keys_of(source):
    return list(to_buffers(blank(NUMPY, source.type, 0)))


def chunks_of(source, keys=None, *, bulk_bytes=0):
    keys = keys_of(source) if keys is None else keys
    reader, parts = pickle.loads(pickle.dumps((source.reader(keys), source.partitions(keys))))
    assert len(parts) == source.npartitions
    return [list(reader(part, lambda rows: bulk_bytes)) for part in parts]


def _awkward(type, chunk):
    def fetch(key, dtype, length):
        if key.role == "valid" and key not in chunk.buffers:
            return np.ones(length, bool)
        buffer = chunk.buffers[key]
        assert (buffer.dtype, buffer.shape) == (dtype, (length,))
        assert buffer.flags.c_contiguous
        return buffer

    return ak.Array(layout_to_awkward(from_buffers(NUMPY, type, chunk.rows, fetch)))


def rows_of(source):
    chunks = [chunk for part in chunks_of(source) for chunk in part]
    return [row for chunk in chunks for row in _awkward(source.type, chunk).to_list()]


def same_rows(first, second):
    """Compare through the text, in which NaN equals NaN."""
    return repr(first) == repr(second)


def overwrite(path, ranges):
    with open(path, "r+b") as file:
        for start, length in ranges:
            file.seek(start)
            file.write(b"\xa5" * length)
