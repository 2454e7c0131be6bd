"""Sorting along an axis. NaN comes first and missing values last, in either direction."""

from __future__ import annotations

from dataclasses import dataclass

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.broadcast.descend import (
    Present,
    apply_at_axis,
    resolve_axis,
    without_regular,
)
from serrate.algorithms.grouping.codes import string_ranks
from serrate.algorithms.merge import common_type, conform
from serrate.algorithms.reduce.across_lists import columns_of
from serrate.algorithms.rows.arrangements import Sorted
from serrate.algorithms.rows.exchange import Side, prefers_exchange, rearranged
from serrate.algorithms.rows.gather import row_numbers
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import FLOAT, INDEX
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union, masked, unmask
from serrate.layouts.segments import Segments

_GREATEST = 2**63 - 1


def sort_layout(layout: Layout, axis: int, *, descending: bool, positions: bool) -> Layout:
    """Return the sorted items, or with ``positions`` where each came from along the axis."""
    shallowest, deepest = layout.type.depths
    if shallowest != deepest and axis >= 0:
        raise ValueError(
            f"cannot sort along axis={axis}, since the fields or variants differ in depth\n"
            "Index the array with sr.argsort of one field."
        )
    valid, content = unmask(layout)
    is_flat = content.is_string or (isinstance(content, Leaf) and content.dtype.kind != "c")
    if is_flat and resolve_axis(layout.type, axis) == 0:
        xp, keys = layout.xp, masked(valid, _nan_first(content, descending))
        rows = Leaf(xp, row_numbers(xp, layout.length)) if positions else layout
        if prefers_exchange(side := Side(keys, rows)):
            return rearranged(side, Sorted((descending,)))
    sorter = _Sorter(descending, positions)

    def at_axis(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        groups = packed.segments
        return packed.with_content(sorter.sort(packed.content, groups, groups.local_index))

    return apply_at_axis(without_regular(layout), axis, at_axis)


def _nan_first(values: Layout, descending: bool) -> Layout:
    """Return keys that an exchange puts in the order that `_Sorter` gives some values."""
    if not isinstance(values, Leaf) or values.dtype.kind not in "fmM":
        return values
    xp, data = values.xp, values.data
    if values.dtype.kind != "f":
        return Leaf(xp, xp.bitcast(data, INDEX))
    # Adding zero turns -0.0 into 0.0. The bits of negative numbers run backwards.
    bits = xp.bitcast(xp.add(xp.astype(data, FLOAT), 0.0), INDEX)
    ordinals = xp.where(xp.less(bits, 0), xp.map("bitwise_xor", bits, _GREATEST), bits)
    return Leaf(xp, xp.where(xp.equal(data, data), ordinals, _GREATEST * (1 if descending else -1)))


def inverse(xp: NumpyLike, order: Buffer) -> Buffer:
    """Return the permutation that undoes another."""
    positions = xp.arange(xp.length(order))
    return xp.scatter(positions, order, positions)


@dataclass(frozen=True)
class _Sorter:
    descending: bool
    positions: bool

    def sort(self, items: Layout, groups: Segments, position: Buffer) -> Layout:
        """Sort the items within each group. ``position`` is where each came from along the axis."""
        xp = items.xp
        if isinstance(unmask(items)[1], Union):
            # Booleans beside numbers sort as numbers.
            items = conform(items, common_type([items.type]))
        valid, content = unmask(items)
        if isinstance(content, Record) and not self.positions:
            return self._sort_fields(content, valid, groups, position)
        order = xp.arange(items.length)
        if not is_list(content):
            order = xp.argsort(self._key(content, valid), groups.offsets, self.descending)
        if valid is not None:
            order = xp.take(order, xp.argsort(xp.take(valid, order), groups.offsets, True))
        items, position = items.take(order), xp.take(position, order)
        if is_list(content):
            return self._sort_columns(items, groups, position)
        return Leaf(xp, position) if self.positions else items

    def _sort_fields(
        self, record: Record, valid: Buffer | None, groups: Segments, position: Buffer
    ) -> Layout:
        """As in Awkward, each field is sorted by itself."""

        def sort_field(field: Layout) -> Layout:
            result = self.sort(masked(valid, field), groups, position)
            return result if isinstance(field, Option) else unmask(result)[1]

        xp, fields = record.xp, record.map(sort_field)
        if valid is None:
            return fields
        return Option(xp.take(valid, xp.argsort(valid, groups.offsets, True)), fields)

    def _key(self, values: Layout, valid: Buffer | None) -> Buffer:
        """Return real numbers that have the order of some values."""
        xp = values.xp
        if isinstance(values, Union):
            raise ValueError(f"cannot sort items of type {values.type}\nSelect one type first.")
        if values.is_string:
            return string_ranks(values, valid)
        if not isinstance(values, Leaf):
            raise NotImplementedError(
                f"cannot find the order of items of type {values.type}\nSort by one of the fields."
            )
        if values.dtype.kind == "c":
            raise TypeError(
                "cannot sort complex numbers, which have no order\n"
                "Sort their real parts or their absolute values."
            )
        # As an integer, NaT is the earliest time.
        key = xp.bitcast(values.data, INDEX) if values.dtype.kind in "Mm" else values.data
        # Missing items tie, and so keep their order.
        return key if valid is None else xp.where(valid, key, xp.dtype(key).type(0))

    def _sort_columns(self, items: Layout, groups: Segments, position: Buffer) -> Layout:
        """Sort across the lists of each group: their first items, then their second, and so on."""
        xp, lists = items.xp, plain_lists(items)
        _, columns, order = columns_of(lists, groups)
        position = xp.take(lists.segments.repeat(position), order)
        result = self.sort(lists.content.take(order), columns, position).take(inverse(xp, order))
        return masked(unmask(items)[0], lists.with_content(result))
