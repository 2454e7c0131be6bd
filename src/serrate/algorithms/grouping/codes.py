"""Integers that stand for strings or numbers, so that kernels can compare and count them.

Hashing and ordering strings is left to Arrow, on the host. Equal values get equal codes only
within one call, so codes cannot be compared from one tile to the next.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.grouping.key_order import as_arrow, codes_of
from serrate.algorithms.host_call import map_on_host
from serrate.algorithms.rows.gather import gather_rows
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.coded import by_dictionary, coding_of, either
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.layouts.types import LeafType, RecordType

_CODE = LeafType(INDEX)
_CODE_AND_IS_NEW = RecordType({"0": _CODE, "1": LeafType(BOOL)})


def distinct(items: Layout) -> tuple[Layout, Buffer]:
    """Return the distinct items in order of first appearance, and which of them each item is.

    The items are strings, numbers, or records of those.
    """
    xp = items.xp
    first, *others = map(items.field, items.fields) if isinstance(items, Record) else [items]
    codes, firsts = _encoded(first)
    for column in others:
        pairs = xp.add(xp.multiply(_encoded(column)[0], xp.length(firsts)), codes)
        codes, firsts = _encoded(Leaf(xp, pairs))
    found = items.take(firsts)
    return found.map(_spelled_out) if isinstance(found, Record) else _spelled_out(found), codes


def distinct_in_all_rows(items: Layout) -> Layout:
    """Return the distinct items of all partitions. Each sends only its own distinct ones."""
    return distinct(gather_rows(distinct(items)[0]))[0]


def string_ranks(strings: Layout, present: Present) -> Buffer:
    """Return integers that sort as the strings' bytes do. Compare them only within one row."""

    def ranks(strings: Layout, present: Present = None) -> Layout:
        return map_on_host("rank", _Rank(), [strings], _CODE, present)

    return _data(by_dictionary(strings, ranks, ranks(strings, present)))


def equality_codes(values: Layout) -> Buffer:
    """Return integers that are equal just where some values are."""
    return _encoded(values)[0]


def positions_in(table: Layout, strings: Layout) -> Buffer:
    """Return each string's position in a table of strings; the table's length if it is absent."""

    def look_up(strings: Layout) -> Layout:
        return map_on_host("look_up_strings", _LookUp(), [strings], _CODE, tables=[table])

    return _data(by_dictionary(strings, look_up))


def _spelled_out(column: Layout) -> Layout:
    """Return some items. Strings come from their dictionary, so that no others are decoded."""
    return by_dictionary(column, lambda entries: entries)


def _encoded(column: Layout) -> tuple[Buffer, Buffer]:
    """Return a code for each item, and the position where each code first appears."""

    def encode(values: Layout) -> Layout:
        return map_on_host("distinct", _Encode(), [values], _CODE_AND_IS_NEW)

    both = encode(column)
    if (coded := coding_of(column)) is not None:
        entries = Leaf(column.xp, equality_codes(coded.dictionary))
        both = either(coded, encode(entries.take(coded.codes)), both)
    assert isinstance(both, Record)
    return _data(both.field("0")), column.xp.positions(_data(both.field("1")))


def _data(leaf: Layout) -> Buffer:
    assert isinstance(leaf, Leaf)
    return leaf.data


def _codes(integers: Any) -> Leaf:
    return Leaf(NUMPY, integers.to_numpy().astype(INDEX))


@dataclass(frozen=True)
class _Encode:
    def __call__(self, values: Layout) -> Layout:
        codes = _codes(as_arrow(values).dictionary_encode().indices)
        # Arrow numbers values as it meets them, so a new one is where the running maximum rises.
        is_new = np.diff(np.maximum.accumulate(codes.data), prepend=-1) > 0
        return Record(NUMPY, {"0": codes, "1": Leaf(NUMPY, is_new)}, values.length)


@dataclass(frozen=True)
class _Rank:
    def __call__(self, strings: Layout) -> Layout:
        return Leaf(NUMPY, codes_of(strings).values.view(INDEX))


@dataclass(frozen=True)
class _LookUp:
    def __call__(self, strings: Layout, table: Layout) -> Layout:
        import pyarrow.compute as pc  # Slow to import, and many programs have no strings.

        return _codes(pc.index_in(as_arrow(strings), as_arrow(table)).fill_null(table.length))
