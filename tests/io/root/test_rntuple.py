"""RNTuples, against what was written."""

import awkward as ak
import pytest
import uproot

from serrate.layouts.buffers import BufferKey
from tests.io.root.files import DATA
from tests.io.sources import chunks_of, rows_of, source_of


@pytest.mark.parametrize("rows_per_partition", [4, None])
def test_fixed_size_fields_are_zeros_in_the_rows_before_they_were_added(rows_per_partition):
    source = source_of(DATA / "extended.root", rows_per_partition=rows_per_partition)
    assert rows_of(source) == [
        {
            "i": i,
            "pair": [i, -i] if i >= 3 else [0, 0],
            "bits": [i >= 3 and bool(i >> bit & 1) for bit in range(3)],
        }
        for i in range(8)
    ]


def write(path, events):
    with uproot.recreate(path) as file:
        file.mkrntuple("ntuple", events[:1]).extend(events[1:])
    return path


def test_lists_of_records_with_no_members_keep_their_lengths(tmp_path):
    empty = ak.unflatten(ak.Array(ak.contents.RecordArray([], None, 3)), [2, 0, 1])
    inner = ak.zip({"empty": empty, "x": [1, 2, 3]}, depth_limit=1)
    path = write(tmp_path / "a.root", ak.zip({"empty": empty, "inner": inner}, depth_limit=1))
    assert rows_of(source_of(path)) == uproot.open(path)["ntuple"].arrays().to_list()
    counts = BufferKey(("empty",), "counts")
    [chunks] = chunks_of(source_of(path), [counts])
    assert [chunk.buffers[counts].tolist() for chunk in chunks] == [[2], [0, 1]]


def test_options_tuples_and_variants_read_as_written(tmp_path):
    rows = [
        {"pair": (1, [0.5]), "maybe": {"a": 1, "b": "x"}, "either": 1.5, "deep": [[1, None]]},
        {"pair": (2, []), "maybe": None, "either": "a", "deep": []},
        {"pair": (3, [1.5]), "maybe": {"a": 2, "b": ""}, "either": 2.5, "deep": [[], [2]]},
    ]
    path = write(tmp_path / "a.root", ak.Array(rows))
    assert rows_of(source_of(path)) == rows
    found = rows_of(source_of(path, columns="maybe.b"))
    assert [row["maybe"] for row in found] == [{"b": "x"}, None, {"b": ""}]
