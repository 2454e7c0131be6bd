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
    return items.take(firsts), codes


def distinct_in_all_rows(items: Layout) -> Layout:
    """Return the distinct items of all partitions. Each sends only its own distinct ones."""
    return distinct(gather_rows(distinct(items)[0]))[0]


def string_ranks(strings: Layout, present: Present) -> Buffer:
    """Return integers that sort as the strings' bytes do. Compare them only within one row."""
    return _data(map_on_host("rank", _Rank(), [strings], _CODE, present))


def positions_in(table: Layout, strings: Layout) -> Buffer:
    """Return each string's position in a table of strings; the table's length if it is absent."""
    return _data(map_on_host("look_up_strings", _LookUp(), [strings], _CODE, tables=[table]))


def _encoded(column: Layout) -> tuple[Buffer, Buffer]:
    """Return a code for each item, and the position where each code first appears."""
    both = map_on_host("distinct", _Encode(), [column], _CODE_AND_IS_NEW)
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
