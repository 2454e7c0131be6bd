"""The largest or smallest few items along an axis, and where they came from."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.broadcast.descend import descend, resolve_axis
from serrate.algorithms.merge import common_type, conform
from serrate.algorithms.reduce.across_lists import columns_of
from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.structure.fields import get_field
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.layouts.layout import (
    Layout,
    Leaf,
    Lists,
    Record,
    Regular,
    Union,
    both,
    lists_of,
    masked,
    unmask,
)
from serrate.layouts.segments import Segments


def top_items(layout: Layout, k: int, axis: int, mode: str) -> tuple[Layout, Layout]:
    """Return the ``k`` best items along an axis, best first, and their positions along it."""
    k = operator.index(k)
    if k < 0:
        raise ValueError(f"cannot select {k} items\nPass a k of zero or more.")
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode cannot be {mode!r}\nUse 'largest' or 'smallest'.")
    selector = _Selector(k, mode == "largest")
    if resolve_axis(layout.type, axis) == 0:
        best = selector.of_rows(layout)
    else:
        best = descend(layout, axis, lambda lists, _: selector.of_lists(lists))
    return get_field(best, "value"), get_field(best, "index")


@dataclass(frozen=True)
class _Selector:
    """Its methods give records of a ``value`` and an ``index``, in place of numbers."""

    k: int
    largest: bool

    def of_lists(self, lists: Lists) -> Layout:
        lists = lists.packed()
        groups = lists.segments
        kept = Segments(lists.xp, lists.xp.minimum(groups.counts, self.k))
        size = None if lists.size is None else min(lists.size, self.k)
        best = self._best(lists.content, groups, groups.local_index, kept)
        return lists_of(kept, best, size, lists.parameters)

    def of_rows(self, rows: Layout) -> Layout:
        xp, position = rows.xp, row_numbers(rows.xp, rows.length)
        if rows.type.depths[1] > 1 or not xp.partitioned(rows.length):
            return self._of_all(gather_rows(rows), xp.gather(position))
        # Only each partition's own best can be among the best of all, so no others are sent.
        own = self._of_all(rows, position)
        assert isinstance(own, Record)
        index = unmask(own.field("index"))[1]
        assert isinstance(index, Leaf)
        return self._of_all(gather_rows(own.field("value")), xp.gather(index.data))

    def _of_all(self, rows: Layout, position: Buffer) -> Layout:
        xp = rows.xp
        group, kept = (
            Segments.whole(xp, n) for n in (rows.length, xp.minimum(rows.length, self.k))
        )
        return self._best(rows.fitted(group.total), group, position, kept)

    def _best(
        self, items: Layout, groups: Segments, position: Buffer, kept: Segments, pad: bool = False
    ) -> Layout:
        """Fill each segment of ``kept`` from its group. With ``pad``, a group may be too short."""
        xp = items.xp
        if items.type.depths[0] > 1:
            return self._best_of_columns(items, groups, position, kept, pad)
        if isinstance(unmask(items)[1], Union):
            items = conform(items, common_type([items.type]))
        valid, numbers = unmask(items)
        if not isinstance(numbers, Leaf) or numbers.dtype.kind not in "biuf":
            raise TypeError(
                f"cannot rank items of type {numbers.type}\nSelect a field of real numbers."
            )
        order = xp.argsort(_ranks(xp, numbers.data), groups.offsets, self.largest)
        if valid is not None:
            order = xp.take(order, xp.argsort(xp.take(valid, order), groups.offsets, True))
        chosen = xp.take(order, xp.add(kept.repeat(groups.starts), kept.local_index))
        valid = None if valid is None else xp.take(valid, chosen)
        if pad:
            valid = both(xp, valid, xp.less(kept.local_index, kept.repeat(groups.counts)))
        fields = {"value": numbers.take(chosen), "index": Leaf(xp, xp.take(position, chosen))}
        return Record(xp, {name: masked(valid, x) for name, x in fields.items()}, kept.total)

    def _best_of_columns(
        self, items: Layout, groups: Segments, position: Buffer, kept: Segments, pad: bool
    ) -> Layout:
        """Rank the lists' first items, then their second, and so on; give a list for each rank."""
        if not (is_list(unmask(items)[1]) or isinstance(unmask(items)[1], Union)):
            raise TypeError(f"cannot rank items of type {items.type}\nSelect a field first.")
        xp, lists = items.xp, plain_lists(items)
        widths, columns, order = columns_of(lists, groups)
        by_column = Segments(xp, widths.repeat(kept.counts))
        best = self._best(
            lists.content.take(order),
            columns,
            xp.take(lists.segments.repeat(position), order),
            by_column,
            pad or not isinstance(items, Regular),
        )
        by_rank = Segments(xp, kept.repeat(widths.counts))
        column = xp.add(by_rank.repeat(kept.repeat(widths.starts)), by_rank.local_index)
        source = xp.add(xp.take(by_column.starts, column), by_rank.repeat(kept.local_index))
        return lists_of(by_rank, best.take(source), lists.size, lists.parameters)


def _ranks(xp: NumpyLike, numbers: Buffer) -> Buffer:
    """Return integers in the order of some numbers, with -0.0 below 0.0 and NaN above all."""
    dtype = xp.dtype(numbers)
    if dtype.kind != "f":
        return numbers
    integer = np.dtype(f"i{dtype.itemsize}")
    bits, top = xp.bitcast(numbers, integer), integer.type(np.iinfo(integer).max)
    # A float's bits are a sign and a magnitude, so those of negative floats run backwards.
    ordered = xp.where(xp.less(bits, 0), xp.map("bitwise_xor", bits, top), bits)
    return xp.where(xp.map("isnan", numbers), top, ordered)
