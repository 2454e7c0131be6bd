"""A format needs a stored file and an entry in the list. Here is one, for NumPy's .npz files."""

import numpy as np
import pytest

import serrate as sr
from serrate.io import formats
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.reading.read_files import read_files
from serrate.io.stored import StoredFile, StoredLeaf
from serrate.layouts.types import LeafType, RecordType


class NpzFile(StoredFile):
    def __init__(self, file):
        self._columns = np.load(file.path)
        self.file, self.refused = file, {}
        self.rows = len(self._columns[self._columns.files[0]])

    def row_type(self, columns=None):
        names = [name for name in self._columns if columns is None or name in columns]
        return RecordType({name: LeafType(self._columns[name].dtype) for name in names})

    def leaves(self, type):
        return {(name,): StoredLeaf(name, 0) for name in type.fields}

    def boundaries(self):
        return range(self.rows + 1)

    def read(self, wanted):
        rows = slice(wanted.start, wanted.stop)
        yield rows.stop - rows.start, {key: self._columns[key.column][rows] for key in wanted.keys}

    def close(self):
        self._columns.close()


NPZ = FileFormat("NPZ", (".npz",), lambda files, options: NpzFile)


@pytest.fixture
def path(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(10), y=np.ones(10))
    return str(tmp_path / "a.npz")


def test_it_is_partitioned_and_pruned(path):
    rows = read_files(NPZ, [(path, None)], ReadOptions(rows_per_partition=4))
    assert (rows.npartitions, sr.necessary_columns(rows.x)) == (3, {"x"})
    assert rows.x.compute().to_list() == list(range(10))


def test_a_batch_run_finds_it_by_its_suffix(path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, NPZ))
    assert sr.run(lambda rows: sr.sum(rows.x), {"a": [path]}).outputs["a"] == 45
