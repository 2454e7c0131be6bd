"""The record that describes a TTree, parsed here if every branch is one leaf of plain numbers.

uproot makes a dozen objects for each branch, which for a wide tree takes far longer than reading
what an analysis needs from it. Here, each part that is not needed is skipped by its byte count.
"""

from __future__ import annotations

import functools
import math
import re
import struct
from typing import Any

import numpy as np

from serrate.io.files.ranges import Span
from serrate.io.root.ttree.branch import Branch, Numbers
from serrate.io.root.ttree.embedded import EmbeddedBasket, embedded_basket
from serrate.layouts.types import Type

_HAS_COUNT, _IS_CLASS, _NEW_CLASS, _IS_REFERENCED = 0x40000000, 0x80000000, 0xFFFFFFFF, 0x10
_TAG_OFFSET = 2
_NOWHERE = bytes(8)
"""The place in the file of a basket that has not been written."""
_LEAVES = {
    b"TLeafO": ("?", "?"),
    b"TLeafB": ("i1", "u1"),
    b"TLeafS": (">i2", ">u2"),
    b"TLeafI": (">i4", ">u4"),
    b"TLeafL": (">i8", ">u8"),
    b"TLeafG": (">i8", ">u8"),
    b"TLeafF": (">f4", ">f4"),
    b"TLeafD": (">f8", ">f8"),
}
"""The dtypes of each class of leaf: signed, and unsigned."""
_DIMENSION = re.compile(r"\[([1-9][0-9]*)\]")

# ROOT's members, by their own names. Those that are not named are skipped.
_WORD = struct.Struct(">I")
_HEADER = struct.Struct(">IH")  # byte count, version
_POINTER = struct.Struct(">II")  # byte count, class tag
_OBJECT = struct.Struct(">6xI")  # fBits
_ARRAY = struct.Struct(">i4x")  # fSize
_TREE = struct.Struct(">q56xI48x")  # fEntries, fNClusterRange
_BRANCH_START = struct.Struct(">12xi8x")  # fWriteBasket
_BRANCH_END = struct.Struct(">4xI4xq8xqq")  # fMaxBaskets, fEntries, fTotBytes, fZipBytes
_LEAF = struct.Struct(">i9x?I")  # fLen, fIsUnsigned, fLeafCount


class _UnusualError(Exception):
    """A record holds something that is left to uproot."""


class PlainBranch(Branch):
    """A branch of numbers. Its tables of baskets are kept as stored until they are needed."""

    def __init__(
        self,
        numbers: Numbers,
        counter: Branch | None,
        sizes: bytes,
        starts: bytes,
        seeks: bytes,
        embedded: dict[int, EmbeddedBasket],
    ) -> None:
        self._numbers, self._counter, self._embedded = numbers, counter, embedded
        self._sizes, self._starts, self._seeks = sizes, starts, seeks

    @property
    def numbers(self) -> Numbers:
        return self._numbers

    @property
    def counter(self) -> Branch | None:
        return self._counter

    @functools.cached_property
    def starts(self) -> list[int]:
        starts = list(struct.unpack(f">{len(self._starts) // 8}q", self._starts))
        if starts != sorted(starts):
            raise ValueError(f"the baskets of {self.name!r} are out of order")
        return starts

    def span(self, k: int) -> Span | None:
        if k in self._embedded:
            return None
        start = int.from_bytes(self._seeks[8 * k : 8 * k + 8])
        return start, start + int.from_bytes(self._sizes[4 * k : 4 * k + 4])

    def embedded(self, k: int) -> EmbeddedBasket:
        return self._embedded[k]

    def entry_type(self) -> Type:
        return self._numbers.type


def plain_tree(record: bytes, key_length: int) -> tuple[int, dict[str, Branch]] | None:
    """Return a tree's entries and its branches; None if it is unusual, or damaged."""
    try:
        return _Parser(record, key_length).tree()
    except (_UnusualError, struct.error, LookupError, ValueError, NotImplementedError):
        return None


def baskets_at(record: bytes, at: int) -> dict[int, EmbeddedBasket]:
    """Return the baskets that a branch has embedded at a place in its tree's record, by number."""
    try:
        return _Parser(record, 0).baskets(at)
    except (_UnusualError, struct.error) as error:
        raise ValueError("the baskets in its tree's record are damaged") from error


@functools.lru_cache(maxsize=256)
def _numbers(code: str, shape: tuple[int, ...], is_jagged: bool) -> Numbers:
    return Numbers(np.dtype((code, shape)), is_jagged)


def _require(condition: object) -> None:
    if not condition:
        raise _UnusualError


class _Parser:
    """A cursor in a record. Objects refer to earlier ones by their distance from the key."""

    def __init__(self, record: bytes, key_length: int) -> None:
        self._data, self._at, self._origin = record, 0, key_length + _TAG_OFFSET
        self._classes: dict[int, bytes] = {}
        self._owners: dict[int, PlainBranch] = {}

    def tree(self) -> tuple[int, dict[str, Branch]]:
        version, end = self._enter(19, 20)
        _require(end == len(self._data))
        self._skip(4)  # TNamed, TAttLine, TAttFill, TAttMarker
        entries, ranges = self._fields(_TREE)
        self._at += 2 * (1 + 8 * ranges)  # fClusterRangeEnd, fClusterSize
        self._skip(version - 19)  # fIOFeatures
        count, end = self._array()
        branches = [self._branch(entries) for _ in range(count)]
        _require(self._at == end)
        # Of two branches with one name, ROOT and uproot give the first.
        named: dict[str, Branch] = {}
        for branch in branches:
            named.setdefault(branch.name, branch)
        return entries, named

    def _branch(self, tree_entries: int) -> Branch:
        _require(self._pointer() == b"TBranch")
        version, end = self._enter(12, 13)
        name, title = self._named()
        self._skip(1)  # TAttFill
        (baskets,) = self._fields(_BRANCH_START)
        self._skip(version - 12)  # fIOFeatures
        room, entries, full_bytes, stored_bytes = self._fields(_BRANCH_END)
        children, leaves = self._array()[0], self._array()[0]
        _require((children, leaves) == (0, 1) and 0 <= baskets < room and entries == tree_entries)
        tag = self._at + self._origin
        numbers, counter = self._leaf()
        array_at = self._at
        self._skip(1)  # fBaskets
        sizes = self._table(4, room, baskets)
        starts = self._table(8, room, baskets + 1)
        seeks = self._table(8, room, baskets)
        # A name here is that of another file, which holds the baskets.
        _require(not self._string() and self._at == end)
        written, embedded = int.from_bytes(starts[-8:]), {}
        if written != entries or _NOWHERE in seeks:
            found = self.baskets(array_at)
            embedded = {k: found[k] for k in found if not any(seeks[8 * k : 8 * k + 8])}
            self._at = end
            if baskets in embedded:
                written += embedded[baskets].entries
                starts += written.to_bytes(8)
        _require(written == entries and not any(starts[:8]))
        self._owners[tag] = branch = PlainBranch(numbers, counter, sizes, starts, seeks, embedded)
        for k, basket in embedded.items():
            first, last = struct.unpack_from(">qq", starts, 8 * k)
            _require(basket.entries == last - first)
            # ROOT counts a basket's bytes only when it writes it.
            full_bytes += len(basket.data)
            stored_bytes += len(basket.data)
        branch.name, branch.title = name, title
        branch.stored_bytes, branch.full_bytes = stored_bytes, full_bytes
        return branch

    def baskets(self, at: int) -> dict[int, EmbeddedBasket]:
        """Return those baskets of a branch's fBaskets that have entries, by number."""
        self._at, baskets = at, {}
        for k in range(self._array()[0]):
            (count,) = _WORD.unpack_from(self._data, self._at)
            if not count:
                self._at += _WORD.size
                continue
            end = self._at + _WORD.size + (count ^ _HAS_COUNT)
            # The class is not looked up, since it may have been named in an array that was skipped.
            count, tag = self._fields(_POINTER)
            _require(count & _HAS_COUNT and tag & _IS_CLASS)
            if tag == _NEW_CLASS:
                self._at = self._data.index(0, self._at) + 1
            basket = embedded_basket(memoryview(self._data)[self._at : end])
            if basket.entries:
                baskets[k] = basket
            self._at = end
        return baskets

    def _leaf(self) -> tuple[Numbers, Branch | None]:
        dtypes = _LEAVES[self._pointer()]
        _, end = self._enter(1)
        self._enter(2)
        _, title = self._named()
        length, is_unsigned, counter_tag = self._fields(_LEAF)
        shape = tuple(map(int, _DIMENSION.findall(title))) if "[" in title else ()
        counter = self._owners[counter_tag] if counter_tag else None
        _require(math.prod(shape) == length and (counter is None or counter.numbers.can_count))
        self._at = end
        return _numbers(dtypes[is_unsigned], shape, counter is not None), counter

    def _fields(self, layout: struct.Struct) -> tuple[Any, ...]:
        fields = layout.unpack_from(self._data, self._at)
        self._at += layout.size
        return fields

    def _enter(self, *versions: int) -> tuple[int, int]:
        """Step into an object, and return its version and its end."""
        count, version = _HEADER.unpack_from(self._data, self._at)
        _require(count & _HAS_COUNT and version in versions)
        end = self._at + _WORD.size + (count ^ _HAS_COUNT)
        self._at += _HEADER.size
        return version, end

    def _skip(self, objects: int) -> None:
        for _ in range(objects):
            (count,) = _WORD.unpack_from(self._data, self._at)
            _require(count & _HAS_COUNT)
            self._at += _WORD.size + (count ^ _HAS_COUNT)

    def _pointer(self) -> bytes:
        """Step to the object that a pointer holds, and return the name of its class."""
        own_tag = self._at + _WORD.size + self._origin
        count, tag = self._fields(_POINTER)
        _require(count & _HAS_COUNT and tag & _IS_CLASS)
        if tag != _NEW_CLASS:
            return self._classes[tag ^ _IS_CLASS]
        end = self._data.index(0, self._at)
        self._classes[own_tag], self._at = self._data[self._at : end], end + 1
        return self._classes[own_tag]

    def _object(self) -> None:
        (bits,) = self._fields(_OBJECT)
        _require(not bits & _IS_REFERENCED)

    def _named(self) -> tuple[str, str]:
        _, end = self._enter(1)
        self._object()
        name, title = self._string(), self._string()
        _require(self._at == end)
        return name, title

    def _array(self) -> tuple[int, int]:
        """Step into a TObjArray, and return its length and its end."""
        _, end = self._enter(3)
        self._object()
        self._string()
        return self._fields(_ARRAY)[0], end

    def _string(self) -> str:
        length = self._data[self._at]
        self._at += 1
        if length == 0xFF:
            (length,) = self._fields(_WORD)
        self._at += length
        return self._data[self._at - length : self._at].decode(errors="surrogateescape")

    def _table(self, width: int, room: int, used: int) -> bytes:
        """Return the used part of an array of integers, which follows a byte of flags."""
        start = self._at + 1
        self._at = start + width * room
        return self._data[start : start + width * used]
