"""Sorting along an axis. NaN comes first and missing values last, in either direction."""

from __future__ import annotations

from dataclasses import dataclass

from serrate.layouts.axis import Present, apply_at_axis
from serrate.layouts.broadcast import is_list
from serrate.layouts.flatten import plain_lists
from serrate.layouts.layout import Layout, Leaf, Lists, Record, lists_of, masked, unmask
from serrate.layouts.regroup import columns_of
from serrate.layouts.segments import Segments
from serrate.nplikes.base import Buffer, NumpyLike


def sort_layout(layout: Layout, axis: int, *, descending: bool, positions: bool) -> Layout:
    """Return the sorted items, or with ``positions`` where each came from along the axis."""
    sorter = _Sorter(descending, positions)

    def at_axis(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        groups = packed.segments
        return packed.with_content(sorter.sort(packed.content, groups, groups.local_index))

    return apply_at_axis(layout, axis, at_axis)


def inverse(xp: NumpyLike, order: Buffer) -> Buffer:
    """Return the permutation that undoes another."""
    positions = xp.arange(xp.length(order))
    return xp.scatter(positions, order, positions)


@dataclass(frozen=True)
class _Sorter:
    descending: bool
    positions: bool

    def sort(self, items: Layout, groups: Segments, position: Buffer) -> Layout:
        xp = items.xp
        valid, content = unmask(items)
        if isinstance(content, Record) and not self.positions:
            return masked(valid, content.map(lambda x: self.sort(x, groups, position)))
        order = xp.arange(items.length)
        if not is_list(content):
            for key in self._keys(content, valid):
                order = xp.take(
                    order, xp.argsort(xp.take(key, order), groups.offsets, self.descending)
                )
        if valid is not None:
            order = xp.take(order, xp.argsort(xp.take(valid, order), groups.offsets, True))
        items, position = items.take(order), xp.take(position, order)
        if is_list(content):
            return self._sort_columns(items, groups, position)
        return Leaf(xp, position) if self.positions else items

    def _keys(self, values: Layout, valid: Buffer | None) -> list[Buffer]:
        """Return the keys to sort by, least significant first."""
        xp = values.xp
        if not isinstance(values, Leaf) or values.dtype.kind not in "biuf":
            raise NotImplementedError(f"sorting items of type {values.type} is not built yet")
        # Missing items tie, and so keep their order.
        return [
            values.data if valid is None else xp.where(valid, values.data, values.dtype.type(0))
        ]

    def _sort_columns(self, items: Layout, groups: Segments, position: Buffer) -> Layout:
        xp, (valid, content), lists = items.xp, unmask(items), plain_lists(items)
        assert isinstance(content, Lists)
        _, columns, order = columns_of(lists, groups)
        position = xp.take(lists.segments.repeat(position), order)
        result = self.sort(lists.content.take(order), columns, position).take(inverse(xp, order))
        if valid is None or content.size is None:
            return masked(valid, lists_of(lists.segments, result, lists.size, content.parameters))
        # Missing lists were emptied, but regular ones need their places back.
        places = Segments(xp, content.counts, lists.segments.starts).positions
        return masked(valid, content.with_content(result.take(places)))
