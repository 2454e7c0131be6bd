"""Reducing or sorting along an axis whose items are themselves lists.

Summing ``[[1, 2, 3], [10], [100, 200]]`` along axis 0 gives ``[111, 202, 3]``: the lists' first
items are added, then their second items, and so on. Each such set of items is a *column*.
`columns_of` reorders the items so that each column is one segment, which the usual primitives can
then reduce or sort.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, Lists, Option, Union, lists_of
from serrate.layouts.segments import Segments


class Columns(NamedTuple):
    """Groups of lists, turned into groups of items that have the same position in their lists.

    Attributes:
        widths: A segment for each group of lists, whose count is that group's number of columns.
        groups: A segment for each column, whose count is that column's number of items.
        order: For each item, column by column, its position in the lists' content.
    """

    widths: Segments
    groups: Segments
    order: Buffer


def holds_lists(layout: Layout) -> bool:
    """Return whether a layout's items are lists, in every variant if it is a union."""
    return all(map(is_list, layout.contents if isinstance(layout, Union) else [layout]))


def columns_of(lists: Lists, groups: Segments) -> Columns:
    """Return the columns of some packed lists, which are the items of ``groups``."""
    xp, segments = lists.xp, lists.segments
    if lists.size is None:
        widths = Segments(xp, xp.maximum(groups.reduce("max", lists.counts), 0))
    else:
        widths = Segments(xp, xp.full(xp.length(groups.counts), lists.size))
    column = xp.add(segments.repeat(groups.repeat(widths.starts)), segments.local_index)
    heights = Segments(xp, xp.bincount(column, xp.full(segments.total, 1), widths.total))
    order = xp.argsort(column, xp.take(segments.offsets, groups.offsets))
    return Columns(widths, heights, xp.slice(order, 0, heights.total))


Position: TypeAlias = Callable[[], Buffer]
"""Gives each item's position along the axis. Few reducers ask, so it is not made in advance."""


def reduce_groups(
    items: Layout,
    groups: Segments,
    at_values: Callable[[Layout, Segments, Position | None], Layout],
    position: Position | None = None,
) -> Layout:
    """Return one item for each group, skipping missing items and reducing lists by column.

    A ``position`` of None means that each item's position is its place in its group.
    """
    xp = items.xp
    known = position or (lambda: groups.local_index)
    if isinstance(items, Option):
        kept, index = groups.filter(items.valid)
        content = items.content.take(index)
        return reduce_groups(content, kept, at_values, lambda: xp.take(known(), index))
    if not holds_lists(items):
        return at_values(items, groups, position)
    lists = plain_lists(items)
    widths, columns, order = columns_of(lists, groups)
    reduced = reduce_groups(
        lists.content.take(order),
        columns,
        at_values,
        lambda: xp.take(lists.segments.repeat(known()), order),
    )
    return lists_of(widths, reduced, lists.size)
