"""Vectors of numbers and of element links, decoded from their bytes."""

import struct

import numpy as np
import pytest

from serrate.io.root.ttree.vectors import LinkVectors, NestedLinkVectors, NumberVectors


def vector(length, content, version=9):
    return struct.pack(">IHI", 0x40000000 + 6 + len(content), version, length) + content


def link(key, index):
    return bytes(20) + struct.pack(">II", key, index)


MEMBERWISE = struct.pack(">IHHII4I", 0x4000001C, 0x4009, 0, 0, 2, 7, 8, 1, 2)
CASES = [
    (NumberVectors(np.dtype(">f8")), [vector(2, struct.pack(">2d", 1.5, -2)), vector(0, b"")]),
    (NumberVectors(np.dtype("?")), [vector(0, b""), vector(3, b"\0\2\1")]),
    (LinkVectors(None), [MEMBERWISE, vector(0, b""), vector(2, link(5, 3) + link(6, 4))]),
    (NestedLinkVectors(None), [vector(0, b""), vector(2, bytes(7) + b"\1" + link(5, 3))]),
]
EXPECTED = [
    [[2, 0], [1.5, -2]],
    [[0, 3], [False, True, True]],
    [[2, 0, 2], [7, 8, 5, 6], [1, 2, 3, 4]],
    [[0, 2], [0, 1], [5], [3]],
]


def decoded(decoder, entries):
    sizes, data = np.array([len(x) for x in entries]), np.frombuffer(b"".join(entries), np.uint8)
    return [buffer.tolist() for buffer in decoder.buffers(sizes, data, ("x",)).values()]


@pytest.mark.parametrize(("case", "expected"), [*zip(CASES, EXPECTED, strict=True)])
def test_entries_are_decoded_unless_they_are_cut_short(case, expected):
    decoder, entries = case
    assert decoded(decoder, entries) == expected
    for k, entry in enumerate(entries):
        for size in range(len(entry)):
            with pytest.raises(ValueError, match="do not fill their entries"):
                decoded(decoder, [*entries[:k], entry[:size], *entries[k + 1 :]])
