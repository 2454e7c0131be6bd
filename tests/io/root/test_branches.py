"""Branches that are not plain numbers, against uproot, or against what was written."""

import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

import serrate as sr
from serrate.io.root.ttree.embedded import embedded_basket
from serrate.io.root.ttree.entries import CStrings, LeafList, ObjectBits
from serrate.io.root.ttree.objects import _WaryCursor, read_objects
from tests.io.root.files import DATA, opened, with_plain_record
from tests.io.sources import overwrite, public, rows_of, same_rows, source_of


def column(name, paths, tree=None):
    return [row[name] for row in rows_of(source_of(paths, tree, columns=name))]


def decoded(decoder, entries):
    sizes, data = np.array(list(map(len, entries))), np.frombuffer(b"".join(entries), np.uint8)
    return [buffer.tolist() for buffer in decoder.buffers(sizes, data, ("x",)).values()]


def test_members_that_share_a_name_are_named_by_path_in_any_order():
    paths = [DATA / "lep_first.root", DATA / "jet_first.root"]
    first, second = (dict(opened(path).row_type().contents) for path in paths)
    assert first == second
    assert len(first) == 8
    for name in first:
        expected = [uproot.open(path)["T"][name].array().to_list() for path in paths]
        assert column(name, paths) == expected[0] + expected[1]
    assert column("lep/fCoordinates/fCoordinates.fPt", paths) == [1, 2, 3] * 2


def test_a_repeated_split_branch_is_read_once_under_its_own_names():
    path = public("root/uproot-issue513.root")
    tree = uproot.open(path)["Delphes"]
    assert [branch.name for branch in tree.branches].count("Particle") == 2
    assert not [name for name in opened(path).row_type().fields if "/" in name]
    assert column("Particle.Charge", path) == tree["Particle/Particle.Charge"].array().to_list()


def test_an_empty_c_string_does_not_disturb_the_next():
    assert column("label", DATA / "strings.root") == ["mu", "ele", "", "tau"]


def test_c_strings_of_any_length_read_as_written(tmp_path):
    strings = ["", "é", "a" * 254, "b" * 255, "c" * 70_000, ""]
    with uproot.recreate(tmp_path / "a.root") as file:
        tree = file.mktree("t", {"s": "string"})
        for part in (strings, [""], strings):
            tree.extend({"s": ak.Array(part)})
    assert column("s", tmp_path / "a.root") == [*strings, "", *strings]


def test_c_strings_may_all_be_empty_but_must_fill_their_entries():
    assert decoded(CStrings(), [b"", b""]) == [[0, 0], []]
    for entry in (b"\x03ab", b"\x01ab", b"\xff\x00"):
        with pytest.raises(ValueError, match="not as long as its entry"):
            decoded(CStrings(), [b"\x01a", entry])


def test_a_leaf_list_with_fixed_arrays_reads_as_in_uproot():
    path = public("root/uproot-issue-398.root")
    expected = uproot.open(path)["orange"]["orange"].array()
    assert str(opened(path, "orange").row_type().contents["orange"]) == str(expected.type.content)
    assert same_rows(column("orange", path, "orange"), expected.to_list())


def test_a_leaf_list_may_have_arrays_of_arrays_and_booleans():
    entry = np.dtype([("is_good", "?"), ("cells", ">i2", (2, 2))])
    entries = [struct.pack(">B4h", 2, 1, 2, 3, 4), struct.pack(">B4h", 0, 5, 6, 7, -8)]
    assert str(LeafList(entry).type) == "{is_good: bool, cells: 2 * 2 * int16}"
    assert decoded(LeafList(entry), entries) == [[True, False], [1, 2, 3, 4, 5, 6, 7, -8]]


@pytest.mark.parametrize("name", ["Event", "Particle", "Track", "Jet"])
def test_the_bits_of_referenced_objects_are_one_for_each_object(name):
    path = public("root/uproot-issue513.root")
    bits = ak.Array(column(f"{name}.fBits", path))
    ids = uproot.open(path)["Delphes"][f"{name}/{name}.fUniqueID"].array()
    assert ak.num(bits).to_list() == ak.num(ids).to_list()
    assert set(ak.flatten(bits).to_list()) <= {0x03000000, 0x03000010}


def test_referenced_objects_may_lie_among_others():
    plain, referenced = b"\0\0\0\x01", b"\0\0\0\x10\xff\xff"
    entries = [referenced + plain + referenced, b"", plain]
    assert decoded(ObjectBits(is_jagged=True), entries) == [[3, 0, 1], [16, 1, 16, 1]]
    assert decoded(ObjectBits(is_jagged=False), [referenced, plain]) == [[16, 1]]
    with pytest.raises(ValueError, match="do not fill their entries"):
        decoded(ObjectBits(is_jagged=True), [referenced[:5], plain])
    with pytest.raises(ValueError, match="does not have one value"):
        decoded(ObjectBits(is_jagged=False), entries)


def test_a_branch_that_fails_only_when_decoded_is_left_out_and_the_rest_is_whole():
    path = public("root/uproot-issue-214.root")
    tree, stored = uproot.open(path)["E"], opened(path, "E")
    fields = stored.row_type().fields
    assert set(stored.refused) == {"usr_data.holder", "trks.usr_data", "mc_trks.usr_data"}
    assert "memberwise" in stored.refused["trks.usr_data"]
    rows = rows_of(source_of(path, "E"))
    for name in fields:
        assert same_rows([row[name] for row in rows], tree[name].array().to_list()), name


def test_a_damaged_basket_of_objects_is_an_error_and_not_a_branch_left_out(tmp_path):
    path, name = tmp_path / "a.root", "trks.usr_data"
    with open(public("root/uproot-issue-214.root"), "rb") as original:
        path.write_bytes(original.read())
    with uproot.open(path) as file:
        [(_, (_, stop))] = file["E"][name].entries_to_ranges_or_baskets(0, 1)
    overwrite(path, [(stop - 20, 20)])
    assert opened(path, "E").row_type([name]).fields == (name,)


def test_a_file_s_classes_are_its_own(monkeypatch):
    """Another file has left uproot a model with the same name as one of this file's classes."""

    class Other(uproot.model.DispatchByVersion):
        __module__ = "uproot.dynamic"

        @classmethod
        def awkward_form(cls, file, context):
            raise uproot.interpretation.objects.CannotBeAwkward("another file's class")

    monkeypatch.setitem(uproot.classes, "AAny", Other)
    stored = opened(public("root/uproot-issue-214.root"), "E;1")
    stored.row_type()
    assert "memberwise" in stored.refused["trks.usr_data"]


def test_a_damaged_version_of_a_class_does_not_spoil_later_files(tmp_path):
    data, start = with_plain_record(DATA / "unusual.root", "twice_modelled")
    (tmp_path / "sound.root").write_bytes(data)
    data[data.index(b"TBranch\0", start) + 13] = 99
    (tmp_path / "damaged.root").write_bytes(data)
    with suppress(sr.io.UnreadableFileError):
        opened(tmp_path / "damaged.root", "twice_modelled")
    assert column("vector", tmp_path / "sound.root", "twice_modelled") == [[], [1], [], [3]]


def test_threads_find_the_same_types(tmp_path):
    names = ["lep_first", "strings", "extended"]
    expected = [opened(DATA / f"{name}.root").row_type() for name in names]
    paths = [tmp_path / f"{k}.root" for k in range(6)]
    for path, name in zip(paths, names * 2, strict=True):
        path.write_bytes((DATA / f"{name}.root").read_bytes())
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda path: opened(path).row_type(), paths * 8))
    assert found == expected * 16


def test_an_embedded_table_is_found_whatever_the_size_of_the_values(tmp_path):
    """uproot takes a basket to have no table if its values are fNevBufSize bytes an entry."""
    data, start = with_plain_record(DATA / "unusual.root", "embedded")
    # The end of the key of a's embedded basket: fNevBufSize, fNevBuf, fLast and the flag.
    at = data.index(struct.pack(">iiiB", 10, 2, 76, 11), start)
    struct.pack_into(">i", data, at, 2)
    (tmp_path / "a.root").write_bytes(data)
    assert column("a", tmp_path / "a.root", "embedded") == [[], [1.0], [], [3.0]]


def test_an_embedded_basket_must_be_whole():
    key = struct.pack(">14xhiiB", 25, 2, 29, 11)
    stored = memoryview(key + struct.pack(">3i", 2, 25, 26) + key + b"abcd")
    basket = embedded_basket(stored)
    assert (bytes(basket.data), basket.offsets().tolist()) == (b"abcd", [0, 1, 4])
    for end in range(len(stored)):
        with pytest.raises((ValueError, struct.error)):
            embedded_basket(stored[:end])


@pytest.mark.parametrize("has_strings", [False, True], ids=["parsed here", "parsed by uproot"])
@pytest.mark.parametrize("change", [-1, 1])
@pytest.mark.parametrize("count", ["tree", "branch", "basket table", "basket key"])
def test_counts_that_contradict_each_other_make_a_file_unreadable(
    tmp_path, count, change, has_strings
):
    path = tmp_path / "a.root"
    columns = {"x": np.ones(777), "y": np.ones(777)} | ({"s": ["a"] * 777} if has_strings else {})
    with uproot.recreate(path) as file:
        types = {name: ak.Array(values).type.content for name, values in columns.items()}
        file.mktree("t", types).extend({k: ak.Array(values) for k, values in columns.items()})
    with uproot.open(path) as file:
        basket = file["t"]["x"].basket(0)
        key_end = int(file["t"]["x"].member("fBasketSeek")[0]) + basket.member("fKeylen")
    data, start = with_plain_record(path, "t")
    places = [at for at in range(start, len(data)) if data.startswith(struct.pack(">q", 777), at)]
    # After the tree's fEntries come x's fEntryNumber, fEntries and fBasketEntry.
    at = {"tree": places[0] + 4, "branch": places[2] + 4, "basket table": places[3] + 4}
    struct.pack_into(">i", data, at.get(count, key_end - 9), 777 + change)
    path.write_bytes(data)
    with pytest.raises(sr.io.UnreadableFileError, match=r"77[678]"):
        rows_of(source_of(path))


def test_trying_a_branch_does_not_believe_an_impossible_length():
    chunk = uproot.source.chunk.Chunk.wrap(None, np.frombuffer(struct.pack(">I", 2**20), np.uint8))
    strings = uproot.containers.AsVector(False, uproot.containers.AsString(False))
    with pytest.raises(ValueError, match="1048576 items in 4 bytes"):
        strings.read(chunk, _WaryCursor(0).copy(), {}, None, None, None)


@pytest.mark.parametrize(("start", "stop"), [(0, 2), (1, 3), (2, 4), (2, 6), (3, 4), (0, 6)])
def test_objects_of_a_fixed_size_are_read_up_to_the_edge_of_a_basket(start, stop):
    """Three baskets of two entries each, which hold their own numbers."""

    def basket(k):
        data = np.array([2 * k, 2 * k + 1], ">f8").view(np.uint8)
        return SimpleNamespace(data=data, byte_offsets=None, member=lambda name: 0)

    members = [("x", np.dtype(">f8"))]
    interpretation = uproot.AsStridedObjects(uproot.models.TObject.Model_TObject, members)
    model = SimpleNamespace(
        interpretation=interpretation, entry_offsets=[0, 2, 4, 6], basket=basket, context={}
    )
    assert read_objects(model, start, stop).x.to_list() == list(range(start, stop))


def test_a_damaged_table_of_entries_is_not_given_to_uproot(tmp_path):
    data = bytearray((DATA / "unusual.root").read_bytes())
    with uproot.open(DATA / "unusual.root") as file:
        branch = file["odd"]["halves"]
        start = int(branch.member("fBasketSeek")[0]) + branch.basket(0).member("fLast")
    struct.pack_into(">i", data, start + 8, 2**20)
    (tmp_path / "a.root").write_bytes(data)
    with pytest.raises(sr.io.UnreadableFileError, match="'halves' has a damaged table"):
        column("halves", tmp_path / "a.root", "odd")
