import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from click.testing import CliRunner
from dask.utils import format_bytes

import serrate as sr
from serrate.cli import main
from serrate.layouts.buffers import BufferKey, Items
from tests.io.sources import source_of

EVENTS = ak.Array({"x": np.arange(1200.0), "w": [[1], []] * 600})


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)])


@pytest.mark.parametrize("kind", ["parquet", "root", "json"])
def test_type_and_rows_are_shown(tmp_path, kind):
    (path,) = getattr(sr, f"to_{kind}")(sr.Array(EVENTS), tmp_path)
    assert {"rows: 1,200", "  x: float64,", "  w: var * int64,"} < {
        *inspect(path).output.split("\n")
    }


@pytest.mark.parametrize("kind", ["parquet", "root", "json"])
@pytest.mark.parametrize("pattern", ["", "serrate-*"])
def test_the_files_of_a_folder_or_glob_tell_its_format(tmp_path, kind, pattern):
    first, _ = getattr(sr, f"to_{kind}")(sr.from_awkward(EVENTS, 2), tmp_path).compute()
    (tmp_path / "weights.json").write_text("[1]")
    assert f"file: {first} (the first of " in inspect(tmp_path / pattern).output


def test_parquet_sizes_are_those_of_every_row_group(tmp_path):
    (path,) = sr.to_parquet(sr.Array(EVENTS), tmp_path, row_group_size=100)
    metadata = pq.read_metadata(path)
    size = sum(metadata.row_group(k).column(0).total_compressed_size for k in range(12))
    assert f"{format_bytes(size)}  x\n" in inspect(path).output
    assert source_of(path).stored_bytes([BufferKey(("x",), "data")]) == size


def test_a_tree_gives_lengths_from_its_counter(tmp_path):
    (path,) = sr.to_root(sr.Array(EVENTS), tmp_path)
    tree, source, counts = uproot.open(path)["Events"], source_of(path), BufferKey(("w",), "counts")
    assert source.stored_bytes([counts]) == tree["nw"].compressed_bytes
    values = [counts, BufferKey(("w", Items()), "data")]
    assert source.stored_bytes(values) == tree["w"].compressed_bytes


def test_an_rntuple_has_the_sizes_of_its_pages(tmp_path):
    with uproot.recreate(tmp_path / "a.root", compression=None) as file:
        file.mkrntuple("Events", EVENTS)
    output = inspect(tmp_path / "a.root").output
    assert f"{format_bytes(8 * 1200)}  x\n" in output
    assert f"{format_bytes(8 * (1200 + 600))}  w\n" in output


def test_a_bad_file_is_an_error_with_no_traceback(tmp_path):
    result = inspect(tmp_path / "none.root")
    assert result.exit_code == 1
    assert "none.root: there is no such file" in result.output
