"""A long copy of a short ROOT file, with its branches stored as the experiment's software does.

uproot cannot write split objects or nested vectors. So the copy is the original file, then new
baskets, and then the tree's record with other counts and longer lists of baskets.
"""

import shutil
import struct
import zlib
from itertools import pairwise
from unittest import mock

import numpy as np
import uproot
from uproot import deserialization

CLUSTER_BYTES = 30_000_000
"""By default, ROOT starts new baskets each time that a tree has written this much."""

_BLOCK = 2**24 - 1
_HAS_COUNT, _IS_CLASS, _NEW_CLASS, _TAG_OFFSET = 0x40000000, 0x80000000, 0xFFFFFFFF, 2
_VARYING = uproot.AsJagged | uproot.AsObjects | uproot.AsStrings


def enlarge(source, tree, path, names, events):
    """Write at least so many events, drawn at random from a tree's. Return their positions in it.

    Only the branches of some names get the events. Any other keeps its first basket, so that the
    file costs as much to open, but is an error to read.
    """
    shutil.copyfile(source, path)
    with uproot.open(source, minimal_ttree_metadata=False) as file, open(path, "r+b") as out:
        key = file.key(tree)
        model, words = _read_noting_words(file, tree)
        event_bytes = (model.member("fZipBytes") or key.fNbytes) / model.num_entries
        count = max(round(events * event_bytes / CLUSTER_BYTES), 1)
        drawn = np.random.default_rng(0).integers(model.num_entries, size=-(-events // count))
        record, total, tables = bytearray(model.chunk.raw_data), len(drawn) * count, {}
        out.seek(0, 2)
        for branch in model.itervalues():
            if branch.name in names and branch.num_baskets:
                baskets = list(_write_baskets(out, branch, drawn, count))
                starts = range(0, total + 1, len(drawn))
            elif branch.num_baskets:
                size, seek = branch.member("fBasketBytes")[0], branch.member("fBasketSeek")[0]
                baskets = [(size or key.fNbytes, seek or key.fSeekKey, 0)] * 2
                starts = [0, branch.entry_offsets[1], total]
            else:
                baskets, starts = [], [0]
            tables |= _set_baskets(record, branch, baskets, starts, total)
        _replace(record, 0, _members(model, "fEntries", "fTotBytes"), struct.pack(">q", total))
        _write_tree(out, file, key, _spliced(record, tables, words, key.fKeylen))
    return np.tile(drawn, count)


def _read_noting_words(file, tree):
    """Return a tree, and where its record has a pointer or may have a count of bytes."""
    words = {"read_object_any": set(), "numbytes_version": set()}

    def noting(name):
        read = getattr(deserialization, name)

        def noted(chunk, cursor, *others, **options):
            words[name].add(cursor.index)
            return read(chunk, cursor, *others, **options)

        return mock.patch.object(deserialization, name, noted)

    _ = file.file.streamers  # These have a record of their own.
    with noting("read_object_any"), noting("numbytes_version"):
        return file[tree], words


def _spliced(record, tables, words, key_length):
    """Return a record with some spans replaced, and its byte counts and references adjusted."""
    spans = sorted(tables)
    ends = np.array([end for _, end in spans])
    shifts = np.cumsum([0, *(len(tables[start, end]) - (end - start) for start, end in spans)])
    old, pointers = bytes(record), words["read_object_any"]

    def moved(place):
        return place + int(shifts[ends.searchsorted(place, side="right")])

    for at in pointers | words["numbytes_version"]:
        (word,) = struct.unpack_from(">I", old, at)
        tag_at = at
        if word & _HAS_COUNT and word != _NEW_CLASS:
            count = moved(at + 4 + (word ^ _HAS_COUNT)) - moved(at + 4)
            struct.pack_into(">I", record, at, count | _HAS_COUNT)
            tag_at += 4
        if at in pointers and (tag := struct.unpack_from(">I", old, tag_at)[0]) not in (
            0,
            1,
            _NEW_CLASS,
        ):
            origin = key_length + _TAG_OFFSET
            place = moved((tag & ~_IS_CLASS) - origin) + origin
            struct.pack_into(">I", record, tag_at, place | tag & _IS_CLASS)
    for start, end in reversed(spans):
        record[start:end] = tables[start, end]
    return record


def _write_baskets(out, branch, drawn, count):
    """Write baskets of the same entries. Yield each one's size in the file, place and full size."""
    entries, has_table = [], False
    for basket in map(branch.basket, range(branch.num_baskets)):
        data, offsets = basket.data.tobytes(), basket.byte_offsets
        has_table = offsets is not None and isinstance(branch.interpretation, _VARYING)
        if not has_table:
            offsets = np.linspace(0, len(data), basket.num_entries + 1).astype(int)
        entries += [data[start:stop] for start, stop in pairwise(offsets)]
    names = b"".join(bytes([len(x)]) + x for x in (b"TBasket", branch.name.encode(), b""))
    key_length = 26 + len(names) + 19
    content = b"".join([entries[k] for k in drawn])
    last = key_length + len(content)
    if has_table:
        sizes = np.array([len(entry) for entry in entries])[drawn]
        starts = key_length + np.cumsum(sizes) - sizes
        content += np.concatenate([[len(drawn) + 1], starts, [0]]).astype(">i4").tobytes()
    stored = _compressed(content)
    for _ in range(count):
        size, seek = key_length + len(stored), out.tell()
        out.write(struct.pack(">ihiIhhii", size, 4, len(content), 0, key_length, 1, seek, 100))
        out.write(names + struct.pack(">hiiiib", 3, last, len(drawn) + 1, len(drawn), last, 0))
        out.write(stored)
        yield size, seek, len(content)


def _compressed(content):
    blocks = []
    for start in range(0, len(content), _BLOCK):
        part = content[start : start + _BLOCK]
        stream = zlib.compress(part, 1)
        blocks += [b"ZL\x08", *(len(x).to_bytes(3, "little") for x in (stream, part)), stream]
    return min(content, b"".join(blocks), key=len)


def _set_baskets(record, branch, baskets, starts, total):
    """Change a branch's counts. Return its new lists of baskets, by the span of the old ones."""
    plain = branch if branch.classname == "TBranch" else branch.bases[0]
    at, old_room, room = plain.cursor.index, branch.member("fMaxBaskets"), len(baskets) + 1
    old = struct.pack(">iq", branch.member("fWriteBasket"), branch.member("fEntryNumber"))
    sizes = struct.pack(">ii", branch.member("fBasketSize"), branch.member("fEntryOffsetLen"))
    _replace(record, at, sizes + old, sizes + struct.pack(">iq", len(baskets), total))
    stored, seeks, full = zip(*baskets, strict=True) if baskets else ((), (), ())
    level = branch.member("fSplitLevel")
    old = struct.pack(">ii", old_room, level) + _members(branch, "fEntries", "fFirstEntry")
    new = struct.pack(">ii4q", room, level, total, 0, sum(full) or sum(stored), sum(stored))
    _replace(record, at, old, new)
    # The branch ends in the three lists, each after a byte that is 1, and an empty file name.
    lists = [((*stored, 0), ">i4"), (starts, ">i8"), ((*seeks, 0), ">i8")]
    end = at + plain.num_bytes - 1
    return {
        (end - 3 - 20 * old_room, end): b"".join(b"\1" + np.array(x, t).tobytes() for x, t in lists)
    }


def _members(model, *names):
    return struct.pack(f">{len(names)}q", *map(model.member, names))


def _replace(record, start, old, new):
    at = record.index(old, start)
    record[at : at + len(new)] = new


def _write_tree(out, file, key, record):
    """Add the tree's record, and point the directory's key to it."""
    stored, seek = _compressed(bytes(record)), out.tell()
    out.seek(0)
    original = out.read(file.file.fEND)
    old = original[key.fSeekKey : key.fSeekKey + key.fKeylen]
    new = bytearray(old)
    struct.pack_into(">i", new, 0, len(old) + len(stored))
    struct.pack_into(">i", new, 6, len(record))
    struct.pack_into(">q" if key.is_64bit else ">i", new, 18, seek)
    out.seek(original.index(old, file.fSeekKeys))
    out.write(new)
    out.seek(seek)
    out.write(new + stored)
    end = out.tell()
    out.seek(12)
    out.write(struct.pack(">i", end))
