"""Indexing by a ragged array, which has a list of its own for each list that it selects from."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import match_lists
from serrate.algorithms.broadcast.descend import Present, beneath, through
from serrate.algorithms.indexing.list_index import ListIndex, index_lists, too_many_indexes
from serrate.algorithms.indexing.positions import MASK_DIFFERS, checked_position, flat_index
from serrate.algorithms.structure.flatten import plain_lists
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, both, masked


def index_ragged(
    layout: Layout, index: Layout, rest: Sequence[ListIndex], present: Present = None
) -> Layout:
    """Index each list of a layout by the matching list of ``index``, then its items by ``rest``."""
    xp = layout.xp
    if isinstance(index, Option):
        inner = index_ragged(layout, index.content, rest, both(xp, present, index.valid))
        return Option(index.valid, inner)
    if isinstance(layout, Leaf):
        raise too_many_indexes(layout)
    if not isinstance(layout, Lists):
        return through(layout, present, lambda inner, mask: index_ragged(inner, index, rest, mask))

    lists = plain_lists(index)
    if lists.content.type.ndim > 1:
        segments, (items, inner) = match_lists([layout, lists], present, MASK_DIFFERS)
        return List(segments, index_ragged(items, inner, rest, beneath(segments, present)))

    valid, values, is_mask = flat_index(lists.content)
    if is_mask:
        segments, (items, mask) = match_lists([layout, lists], present, MASK_DIFFERS)
        valid, keep, _ = flat_index(mask)
        segments, positions = segments.filter(keep)
        valid = None if valid is None else xp.take(valid, positions, True)
        present = both(xp, beneath(segments, present), valid)
    else:
        segments, items = lists.segments, layout.content
        present = both(xp, beneath(segments, present), valid)
        local = checked_position(xp, values, segments.repeat(layout.counts), present)
        positions = xp.add(segments.repeat(layout.segments.starts), local)
    selected = masked(valid, index_lists(items.take(positions), rest, present))
    return List(segments, selected, layout.parameters)
