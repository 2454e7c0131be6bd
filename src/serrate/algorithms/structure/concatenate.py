"""Joining arrays along an axis."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.merge import common_parameters, conform_all, join
from serrate.algorithms.structure.flatten import plain_lists
from serrate.layouts.buffers import join_buffers
from serrate.layouts.layout import Layout, Record, lists_of, unmask
from serrate.layouts.segments import Segments


def concatenate_rows(layouts: Sequence[Layout], mergebool: bool = True) -> Layout:
    """Return the rows of each layout in turn. Every row stays in its partition."""
    if len(layouts) == 1:
        return layouts[0]
    layouts = conform_all(layouts, mergebool)
    xp = layouts[0].xp
    return join_buffers(layouts, xp.chain([layout.length for layout in layouts]), xp.chain)


def concatenate_lists(layouts: Sequence[Layout], axis: int, mergebool: bool = True) -> Layout:
    """Return layouts with their lists along an inner axis joined. A missing list is empty."""

    def at_axis(inner: Sequence[Layout], depth: int, _: Present) -> Sequence[Layout] | None:
        if depth < axis - 1 or any(isinstance(unmask(x)[1], Record) for x in inner):
            return None
        return [_join_lists(inner, mergebool)]

    return broadcast(layouts, at_axis, right=False)[0]


def _join_lists(layouts: Sequence[Layout], mergebool: bool) -> Layout:
    xp, every = layouts[0].xp, [plain_lists(layout) for layout in layouts]
    segments = Segments(xp, functools.reduce(xp.add, [lists.counts for lists in every]))

    # Each operand's items start at `cursor` in the result, and at `base` in the joined contents.
    item, index = xp.arange(segments.total), None
    cursor, base = segments.starts, 0
    for lists in every:
        shift = xp.subtract(xp.add(lists.segments.starts, base), cursor)
        position = xp.add(item, segments.repeat(shift))
        if index is not None:
            position = xp.where(xp.less(item, segments.repeat(cursor)), index, position)
        index = position
        cursor, base = xp.add(cursor, lists.counts), xp.add(base, lists.content.length)

    content = join([lists.content for lists in every], mergebool).take(index)
    sizes = [lists.size for lists in every]
    size = None if None in sizes else sum(filter(None, sizes))
    return lists_of(segments, content, size, common_parameters([x.parameters for x in every]))
