"""Trees and baskets that are parsed without uproot, against uproot."""

import awkward as ak
import numpy as np
import pytest
import uproot

import serrate as sr
from serrate.io.files.paths import find_files
from serrate.io.files.ranges import ByteRanges
from serrate.io.root.ttree.baskets import Baskets
from serrate.io.root.ttree.blocks import decompress, decompress_start
from serrate.io.root.ttree.modelled import modelled_branches
from serrate.io.root.ttree.record import plain_tree
from tests.io.sources import overwrite, public

CODECS = [None, uproot.ZLIB(1), uproot.LZMA(1), uproot.LZ4(1), uproot.ZSTD(1)]


def write(path, compression, rows=20_000, baskets=2):
    """Write baskets whose tables are large enough to be worth skipping."""
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 3, rows * baskets)
    values = rng.integers(0, 100, counts.sum())
    jets = ak.unflatten(ak.zip({"a": np.float32(values), "b": values, "c": values > 50}), counts)
    with uproot.recreate(path, compression=compression) as file:
        tree = file.mktree("Events", {"Jet": jets.type.content})
        for start in range(0, len(jets), rows):
            tree.extend({"Jet": jets[start : start + rows]})
    return jets


def read(path):
    return sr.to_awkward(sr.from_root(path, schema="nanoaod").Jet.compute(scheduler="sync"))


def record_of(file, name):
    key = file.key(name)
    return bytes(key.get_uncompressed_chunk_cursor()[0].raw_data), key.fKeylen


def facts(branch):
    spans = [branch.span(k) or branch.embedded(k) for k in range(len(branch.starts) - 1)]
    sizes, counter = (
        (branch.stored_bytes, branch.full_bytes),
        branch.counter and branch.counter.name,
    )
    return branch.name, branch.title, branch.numbers, counter, sizes, branch.starts, spans


def assert_parsed_as_in_uproot(path, name):
    with uproot.open(path) as file:
        entries, branches = plain_tree(*record_of(file, name))
        assert entries == file[name].num_entries
        expected = modelled_branches(file[name])
        assert list(map(facts, branches.values())) == list(map(facts, expected.values()))


@pytest.mark.parametrize(
    ("name", "tree"),
    [
        ("nano_dy", "Events"),
        ("uproot-HZZ", "events"),
        ("nanoAOD_2015_CMS_Open_Data_ttbar", "Events"),
        ("scouting_nano", "Events"),
    ],
)
def test_public_trees_are_parsed_as_in_uproot(name, tree):
    assert_parsed_as_in_uproot(public(f"root/{name}.root"), tree)


def test_every_kind_of_number_is_parsed_as_in_uproot(tmp_path):
    codes = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
    columns = {f"x{k}": np.ones(2, code) for k, code in enumerate(codes)}
    columns |= {"shaped": np.ones((2, 3, 1)), "long" * 70: ak.Array([[1], []])}
    with uproot.recreate(tmp_path / "a.root") as file:
        types = {name: ak.Array(column).type.content for name, column in columns.items()}
        file.mktree("t", types).extend(columns)
    assert_parsed_as_in_uproot(tmp_path / "a.root", "t")


def test_a_record_that_is_unusual_or_cut_short_is_left_to_uproot(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("strings", {"x": "int32", "s": "string"})
        file.mktree("numbers", {"x": "int32"})
    with uproot.open(tmp_path / "a.root") as file:
        assert plain_tree(*record_of(file, "strings")) is None
        record, key_length = record_of(file, "numbers")
    assert plain_tree(record, key_length)
    assert not any(plain_tree(record[:end], key_length) for end in range(len(record)))


@pytest.mark.parametrize("compression", CODECS, ids=str)
def test_a_collection_is_read_in_every_compression(tmp_path, compression):
    jets = write(tmp_path / "a.root", compression)
    found = read(tmp_path / "a.root")
    assert all(ak.array_equal(found[field], jets[field]) for field in jets.fields)


@pytest.mark.parametrize("compression", CODECS[1:], ids=str)
def test_damage_to_a_later_sibling_names_its_basket(tmp_path, compression):
    path = tmp_path / "a.root"
    write(path, compression, baskets=1)
    whole = path.read_bytes()
    with uproot.open(path) as file:
        start, stop = modelled_branches(file["Events"])["Jet_b"].span(0)
    checksummed = [] if compression == uproot.ZSTD(1) else [start + 200, stop - 40]
    for place in [start, start + 60, *checksummed]:
        path.write_bytes(whole)
        overwrite(path, [(place, 30)])
        with pytest.raises(sr.io.UnreadableFileError, match="basket 0 of 'Jet_b' is damaged"):
            read(path)


@pytest.mark.parametrize("shift", [1, 3, -1])
def test_an_entry_that_starts_in_the_middle_of_a_number_is_refused(tmp_path, shift):
    path = tmp_path / "a.root"
    write(path, None, rows=100, baskets=1)
    with uproot.open(path) as file:
        _, stop = modelled_branches(file["Events"])["Jet_a"].span(0)
    content = bytearray(path.read_bytes())
    # The basket ends in its table of where each entry starts.
    np.frombuffer(content, ">i4", count=1, offset=stop - 200)[0] += shift
    path.write_bytes(content)
    with pytest.raises(sr.io.UnreadableFileError, match="'Jet_a' does not fit its entries"):
        read(path)


def test_zstd_is_not_decoded_beyond_a_later_sibling_s_values(tmp_path):
    path = tmp_path / "a.root"
    jets = write(path, uproot.ZSTD(1), rows=60_000, baskets=1)
    with uproot.open(path) as file:
        _, stop = modelled_branches(file["Events"])["Jet_b"].span(0)
    overwrite(path, [(stop - 1000, 1000)])
    assert ak.array_equal(read(path).b, jets.b)


def test_shared_counts_stand_only_for_baskets_that_they_cover_and_fill(tmp_path):
    jets = write(tmp_path / "a.root", uproot.ZSTD(1), rows=10, baskets=3)
    [file] = find_files([(str(tmp_path / "a.root"), None)], (), None)
    with uproot.open(file.path) as directory:
        branch = plain_tree(*record_of(directory, "Events"))[1]["Jet_b"]
    right = ak.num(jets).to_numpy()
    wrong = right + (np.arange(30) == 15)
    for start, stop, shared in [(0, 30, right), (0, 30, wrong), (3, 27, right), (12, 17, wrong)]:
        given = shared[start:stop]
        counts, values = Baskets(ByteRanges(file), branch, branch.numbers).read(start, stop, given)
        assert ak.unflatten(values, counts).to_list() == jets.b[start:stop].to_list()
        assert (counts is given) == (shared is right and start == 0)


def test_several_blocks_are_joined_and_their_sizes_checked():
    parts = [bytes([k]) * 100_000 for k in range(3)]
    stored = memoryview(b"".join(uproot.compression.compress(x, uproot.ZSTD(1)) for x in parts))
    assert decompress(stored, 300_000).tobytes() == b"".join(parts)
    assert decompress_start(stored, 300_000, 150_000)[149_999] == 1
    with pytest.raises(ValueError, match="hold 300000 bytes, not 300001"):
        decompress(stored, 300_001)
    with pytest.raises(ValueError, match="cut short"):
        decompress(stored[:-1], 300_000)
