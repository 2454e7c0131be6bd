"""What only ROOT itself writes. The expected values are those that data/unusual.C fills in."""

import shutil
from pathlib import Path

import pytest
import uproot

import serrate as sr
from tests.io.sources import overwrite, rows_of, source_of

PATH = Path(__file__).parent / "data" / "unusual.root"
LISTS = [[], [1.0], [], [3.0]]


def columns_of(tree, path=PATH, **options):
    rows = rows_of(source_of(path, tree, rows_per_partition=2, **options))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.fixture
def copy(tmp_path):
    return shutil.copy(PATH, tmp_path)


@pytest.mark.parametrize("tree", ["twice_plain", "twice_modelled"])
def test_two_counters_with_one_name_are_kept_apart(tree):
    found = columns_of(tree, columns=["n", "a", "b"])
    assert found == {"n": [0, 1, 0, 1], "a": LISTS, "b": [[0.0], [], [2.0], []]}


def test_packed_floats_are_right_or_left_out():
    expected = {"n": [0, 1, 0, 1], "ranged": [0, 1, 2, 3], "doubles": LISTS, "halves": LISTS}
    assert columns_of("odd") == expected


def test_embedded_baskets_are_read_beside_a_branch_that_uproot_cannot_read():
    assert source_of(PATH, "embedded", rows_per_partition=2).npartitions == 2
    assert columns_of("embedded") == {"n": [0, 1, 0, 1], "a": LISTS}


@pytest.mark.parametrize(
    ("tree", "column", "reason"),
    [
        ("odd", "ranged_list", "wrong values"),
        ("odd", "ranged_pair", "wrong values"),
        ("odd", "half_pairs", "wrong values"),
        ("odd", "late", "it has 2 entries, but its tree has 4"),
        ("embedded", "object", "cannot find the baskets"),
    ],
)
def test_a_branch_that_is_left_out_says_why(tree, column, reason):
    with pytest.raises(TypeError, match=f"'{column}' cannot be held: .*{reason}"):
        sr.from_root(PATH, tree, columns=column)


def test_a_tree_with_more_entries_than_any_branch_is_unreadable():
    with pytest.raises(sr.io.UnreadableFileError, match="claims 1000 entries"):
        sr.from_root(PATH, "inflated")


def test_damaged_descriptions_of_classes_make_a_file_unreadable(copy):
    with uproot.open(PATH) as directory:
        overwrite(copy, [(directory.file.fSeekInfo + 200, 8)])
    with pytest.raises(sr.io.UnreadableFileError, match=r"unusual\.root"):
        sr.from_root(copy, "twice_modelled")
    with pytest.raises(sr.io.UnreadableFileError, match=r"unusual\.root"):
        columns_of("twice_modelled", [PATH, copy], columns="vector")


@pytest.mark.parametrize(
    ("column", "damaged", "sound"), [(0, "a", "b"), (1, "a", "b"), (2, "b", "a")]
)
def test_the_pages_read_from_an_rntuple_are_verified(copy, column, damaged, sound):
    with uproot.open(PATH) as directory:
        [page] = directory["ntuple"].page_link_list[1][column].pages
    overwrite(copy, [(page.locator.offset, 1)])
    assert (
        columns_of("ntuple", copy, columns=sound)[sound] == {"a": LISTS, "b": [0, 1, 2, 3]}[sound]
    )
    with pytest.raises(sr.io.UnreadableFileError, match="does not match its checksum"):
        columns_of("ntuple", copy, columns=damaged)


@pytest.mark.parametrize("size", [0, 50, 5000, PATH.stat().st_size - 1])
def test_a_truncated_file_says_so(tmp_path, size):
    (tmp_path / "a.root").write_bytes(PATH.read_bytes()[:size])
    with pytest.raises(sr.io.UnreadableFileError, match=f"cut short, at {size} "):
        sr.from_root(tmp_path / "a.root", "odd")
