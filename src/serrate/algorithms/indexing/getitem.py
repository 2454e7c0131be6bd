"""``array[...]``: splitting an index into its parts, and handing each to the right algorithm.

Field names are applied first. Of the remaining parts, the first indexes the rows (`row_index`) and
the others index inside lists (`list_index`). A ragged array as an index goes to `ragged_index`.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import TypeAlias

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.indexing.list_index import (
    At,
    ListIndex,
    Picks,
    Ragged,
    index_lists,
    too_many_indexes,
)
from serrate.algorithms.indexing.positions import MASK_DIFFERS, Span, flat_index
from serrate.algorithms.indexing.ragged_index import index_ragged
from serrate.algorithms.indexing.row_index import index_rows, slice_rows
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import as_one_list, gather_rows, only_list
from serrate.algorithms.structure.fields import get_field, map_records, select_fields
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import Scalar
from serrate.layouts.layout import Layout, Leaf, List, Lists, Regular, lists_of, masked, with_shape
from serrate.layouts.segments import Segments

Part: TypeAlias = At | Span | Layout | None
"""A part of an index that uses or adds axes."""
Item: TypeAlias = Part | EllipsisType | str | list[str]

_EVERYTHING = Span(None, None, 1)


def getitem(layout: Layout, items: Sequence[Item]) -> tuple[Layout, bool]:
    """Return an indexed layout, and whether the index removed the row axis.

    If it did, as in ``array[3]``, the layout has one row, and that row is the result.
    """
    selected = _select(layout, [item for item in items if isinstance(item, str | list)])
    axes = [item for item in items if not isinstance(item, str | list)]
    return _index_axes(selected, _without_ellipsis(selected, axes))


def _select(layout: Layout, selection: Sequence[str | list[str]]) -> Layout:
    """Apply field names in turn. What follows a list of names applies to each of those fields."""
    if not selection:
        return layout
    head, *rest = selection
    if isinstance(head, str):
        return _select(get_field(layout, head), rest)
    chosen = select_fields(layout, head)
    if not rest:
        return chosen
    return map_records(chosen, lambda record: record.map(lambda field: _select(field, rest)))


def _index_axes(layout: Layout, parts: Sequence[Part]) -> tuple[Layout, bool]:
    if not parts:
        return layout, False
    head, *rest = parts
    arrays = [part for part in parts if isinstance(part, Layout)]
    has_ragged = any(map(_is_ragged, arrays))
    if isinstance(head, At):
        row = index_rows(layout, Leaf(layout.xp, layout.xp.full(1, head.index)))
        if has_ragged:
            return _index_axes(plain_lists(row).content, rest)
        if arrays and isinstance(rest[0], Layout | At):
            return index_lists(Regular(row, 1, 1), _list_indexes([At(0), *rest])), True
        return index_lists(row, _list_indexes(rest)), True
    if isinstance(head, Layout) and len(arrays) == 1:
        return _by_one_array(layout, head, _list_indexes(rest)), False
    if has_ragged and len(arrays) > 1:
        raise ValueError(
            "a ragged index cannot be mixed with other index arrays\n"
            "Apply it by itself, as in array[ragged][:, other]."
        )
    if isinstance(head, Span):
        return index_lists(slice_rows(layout, head), _list_indexes(rest)), False
    # A new axis, or index arrays that span the row axis and another, need all the rows.
    return only_list(index_lists(as_one_list(layout), _list_indexes(parts))), False


def _without_ellipsis(layout: Layout, items: Sequence[Part | EllipsisType]) -> list[Part]:
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("an index can have only one ellipsis\nWrite ':' for the other axes.")
    parts: list[Part] = []
    for position, item in enumerate(items):
        if not isinstance(item, EllipsisType):
            parts.append(item)
        elif position < len(items) - 1:
            shallowest, deepest = layout.type.depths
            if shallowest != deepest:
                raise IndexError(
                    "an ellipsis is ambiguous where fields differ in depth\nSelect a field first."
                )
            parts += [_EVERYTHING] * (shallowest - sum(map(_axes_used, items)))
    return parts


def _axes_used(item: Part | EllipsisType) -> int:
    if isinstance(item, Layout) and (_is_ragged(item) or _is_mask(item)):
        return item.type.ndim
    return int(isinstance(item, At | Span | Layout))


def _is_mask(index: Layout) -> bool:
    _, _, is_mask = flat_index(_flattened(index))
    return is_mask


def _is_ragged(index: Layout) -> bool:
    """As in Awkward, an index follows NumPy's rules only if a NumPy array could hold it."""
    inner = _flattened(index)
    if isinstance(inner, List) and inner.segments.same_size and isinstance(inner.content, Leaf):
        raise TypeError(
            "cannot index with a regular array whose size is not known until it is computed\n"
            "Give the size, as in sr.to_regular(index, size=2), or use sr.from_regular."
        )
    return index.type.ndim > 1 and not isinstance(inner, Leaf)


def _flattened(index: Layout) -> Layout:
    while isinstance(index, Regular):
        index = index.content
    return index


def _inner_shape(index: Layout) -> tuple[int, ...]:
    return tuple(size for size in index.type.shape if size is not None)


def _by_one_array(layout: Layout, index: Layout, rest: Sequence[ListIndex]) -> Layout:
    """A single array on the row axis can leave the rows in their partitions."""
    if _is_ragged(index):
        layout, index = align_rows([layout, index], MASK_DIFFERS, stretch=False)
        return index_ragged(layout, index, rest)
    if _is_mask(index):
        return index_lists(_where_true(layout, index), rest)
    xp, rows = layout.xp, index_lists(index_rows(layout, _flattened(index)), rest)
    length = xp.total(index.length) if xp.partitioned(layout.length) else index.length
    return with_shape(rows, (length, *_inner_shape(index)))


def _where_true(layout: Layout, mask: Layout) -> Layout:
    """Return what a rectangular mask keeps. As in NumPy, all of the mask's axes become one."""
    inner_axes = len(_inner_shape(mask))
    if not inner_axes:
        return index_rows(layout, mask)
    layout, mask = align_rows([layout, mask], MASK_DIFFERS, stretch=False)
    if layout.type.ndim <= inner_axes:
        raise too_many_indexes(layout)
    kept = index_ragged(layout, mask, ())
    for _ in range(inner_axes):
        kept = plain_lists(kept).content
    return kept


def _list_indexes(parts: Sequence[Part]) -> list[ListIndex]:
    """Return the parts with each array replaced by its `Picks`, all broadcast to one length."""
    for position, part in enumerate(parts):
        if isinstance(part, Layout) and _is_ragged(part):
            apply = functools.partial(_by_same_ragged, part, _list_indexes(parts[position + 1 :]))
            return [*_list_indexes(parts[:position]), Ragged(apply)]
    arrays = [part for part in parts if isinstance(part, Layout)]
    runs = itertools.groupby(parts, key=lambda part: isinstance(part, Layout | At))
    if arrays and sum(is_advanced for is_advanced, _ in runs) > 1:
        raise ValueError(
            "index arrays and integers cannot be separated by a slice or a new axis\n"
            "Apply them one at a time."
        )
    picks = _picks(arrays)
    indexes: list[ListIndex] = []
    for part in parts:
        indexes += next(picks) if isinstance(part, Layout) else [part]
    return indexes


def _by_same_ragged(
    index: Layout, rest: Sequence[ListIndex], lists: Lists, present: Present
) -> Layout:
    """Index each list by the whole of one ragged array, as if the list were an array of rows."""
    xp, whole = lists.xp, as_one_list(index)
    picked = index_ragged(lists, whole.take(xp.zeros(lists.length)), rest, present)
    assert isinstance(picked, Lists)
    # A list that is not present has been emptied, but regular lists must all be full.
    each = Segments.repeated(xp, lists.length, whole.content.length, picked.segments.starts)
    return lists_of(each.packed, picked.content.take(each.positions), whole.size)


def _picks(arrays: Sequence[Layout]) -> Iterator[list[Picks]]:
    """Yield, for each array, its picks along each axis that it uses."""
    by_array = [_positions(gather_rows(array)) for array in arrays]
    stretched = iter(_stretched([index for axes in by_array for index, _ in axes]))
    for axes in by_array:
        yield [_as_picks(next(stretched), expected) for _, expected in axes]


def _as_picks(index: Layout, expected: Scalar | None) -> Picks:
    valid, positions, _ = flat_index(_flattened(index))
    return Picks(positions, valid, _inner_shape(index), expected)


def _positions(index: Layout) -> list[tuple[Layout, Scalar | None]]:
    """Return an integer array for each axis that an index uses, and the length that it expects."""
    valid, values, is_mask = flat_index(_flattened(index))
    if not is_mask:
        return [(index, None)]
    xp, shape = index.xp, _inner_shape(index)
    kept = xp.positions(values)
    valid = None if valid is None else xp.take(valid, kept)

    def along(axis: int, size: Scalar) -> Layout:
        places = xp.remainder(xp.floor_divide(kept, math.prod(shape[axis:])), size)
        return masked(valid, Leaf(xp, places))

    return [(along(axis, size), size) for axis, size in enumerate((index.length, *shape))]


def _stretched(indexes: Sequence[Layout]) -> Sequence[Layout]:
    def at_numbers(layouts: Sequence[Layout], *_: object) -> Sequence[Layout] | None:
        return None if any(isinstance(layout, Regular) for layout in layouts) else layouts

    return broadcast(indexes, at_numbers)
