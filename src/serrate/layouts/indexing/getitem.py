"""A whole index: sorting its parts out, and handing each to the algorithm for its kind."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from types import EllipsisType
from typing import TypeAlias

from serrate.layouts.broadcast import broadcast
from serrate.layouts.fields import get_field, map_records, select_fields
from serrate.layouts.flatten import plain_lists
from serrate.layouts.indexing.list_index import At, Picks, Step, index_lists, too_many_indexes
from serrate.layouts.indexing.positions import MASK_DIFFERS, Span, flat_index
from serrate.layouts.indexing.ragged_index import index_ragged
from serrate.layouts.indexing.row_index import index_rows, slice_rows
from serrate.layouts.layout import Layout, Leaf, List, Regular, masked
from serrate.layouts.ndarray import with_shape
from serrate.layouts.rows import align_rows, as_one_list, gather_rows, only_list

Part: TypeAlias = At | Span | Layout | None
"""A part of an index that uses or adds axes."""
Item: TypeAlias = Part | EllipsisType | str | list[str]

_EVERYTHING = Span(None, None, 1)


def getitem(layout: Layout, items: Sequence[Item]) -> tuple[Layout, bool]:
    """Return an indexed layout, and whether it stands for its only row: the row axis is gone."""
    selection = [item for item in items if isinstance(item, str | list)]
    axes = [item for item in items if not isinstance(item, str | list)]
    return _index_axes(_select(layout, selection), axes)


def _select(layout: Layout, selection: Sequence[str | list[str]]) -> Layout:
    from_each = selection[1:]
    if not selection:
        return layout
    if isinstance(selection[0], str):
        return _select(get_field(layout, selection[0]), from_each)
    chosen = select_fields(layout, selection[0])
    if not from_each:
        return chosen
    return map_records(chosen, lambda record: record.map(lambda x: _select(x, from_each)))


def _index_axes(layout: Layout, items: Sequence[Part | EllipsisType]) -> tuple[Layout, bool]:
    xp, parts = layout.xp, _without_ellipsis(layout, items)
    if not parts:
        return layout, False
    head, arrays = parts[0], [part for part in parts if isinstance(part, Layout)]
    if any(map(_is_ragged, arrays)):
        if not isinstance(head, Layout) or len(arrays) > 1:
            return _ragged_later(layout, parts)
        layout, head = align_rows([layout, head], MASK_DIFFERS, stretch=False)
        return index_ragged(layout, head, _steps(parts[1:])), False
    if isinstance(head, Span):
        return index_lists(slice_rows(layout, head), _steps(parts[1:])), False
    if isinstance(head, At):
        row = index_rows(layout, Leaf(xp, xp.full(1, head.index)))
        return index_lists(row, _steps(parts[1:])), True
    if isinstance(head, Layout) and len(arrays) == 1:
        return _by_one_array(layout, head, _steps(parts[1:])), False
    return only_list(index_lists(as_one_list(layout), _steps(parts))), False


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


def _axes_used(item: object) -> int:
    if isinstance(item, Layout) and (_is_ragged(item) or flat_index(_flattened(item))[2]):
        return item.type.ndim
    return isinstance(item, At | Span | Layout)


def _is_ragged(index: Layout) -> bool:
    """As in Awkward, an index follows NumPy's rules only if a NumPy array could hold it."""
    inner = _flattened(index)
    if isinstance(inner, List) and inner.segments.uniform and isinstance(inner.content, Leaf):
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


def _ragged_later(layout: Layout, parts: Sequence[Part]) -> tuple[Layout, bool]:
    if isinstance(parts[0], At):
        row = index_rows(layout, Leaf(layout.xp, layout.xp.full(1, parts[0].index)))
        return _index_axes(plain_lists(row).content, parts[1:])
    raise ValueError(
        "a ragged index must come first, and cannot be mixed with other index arrays\n"
        "Apply it by itself, as in array[ragged][:, other]."
    )


def _by_one_array(layout: Layout, index: Layout, rest: Sequence[Step]) -> Layout:
    """A single array on the row axis can leave the rows in their partitions."""
    shape, flat = _inner_shape(index), _flattened(index)
    if not flat_index(flat)[2]:
        rows = index_lists(index_rows(layout, flat), rest)
        whole = layout.xp.total(index.length) if layout.xp.partitioned(layout.length) else None
        return with_shape(rows, (index.length if whole is None else whole, *shape))
    if shape:
        layout, index = align_rows([layout, index], MASK_DIFFERS, stretch=False)
        if layout.type.ndim <= len(shape):
            raise too_many_indexes(layout)
        layout = index_ragged(layout, index, ())
        for _ in shape:
            layout = plain_lists(layout).content
        return index_lists(layout, rest)
    return index_lists(index_rows(layout, flat), rest)


def _steps(parts: Sequence[Part]) -> list[Step]:
    """Turn arrays into picks of one common length."""
    runs = itertools.groupby(parts, key=lambda part: isinstance(part, Layout | At))
    groups = [list(run) for advanced, run in runs if advanced]
    arrays = [part for part in parts if isinstance(part, Layout)]
    if not arrays:
        return [part for part in parts if not isinstance(part, Layout)]
    if len(groups) > 1:
        raise ValueError(
            "index arrays and integers cannot be separated by a slice or a new axis\n"
            "Apply them one at a time."
        )
    by_array = [_positions(gather_rows(array)) for array in arrays]
    indexes = [index for positions in by_array for index, _ in positions]
    stretched = iter(_stretched(indexes))
    steps: list[Step] = []
    remaining = iter(by_array)
    for part in parts:
        if not isinstance(part, Layout):
            steps.append(part)
            continue
        for _, expected in next(remaining):
            index = next(stretched)
            valid, positions, _ = flat_index(_flattened(index))
            steps.append(Picks(positions, valid, _inner_shape(index), expected))
    return steps


def _positions(index: Layout) -> list[tuple[Layout, object]]:
    """Return an integer array for each axis that an index uses, and the length that it expects."""
    xp = index.xp
    valid, values, is_mask = flat_index(_flattened(index))
    if not is_mask:
        return [(index, None)]
    kept, shape = xp.positions(values), _inner_shape(index)
    result: list[tuple[Layout, object]] = []
    for axis, size in enumerate((index.length, *shape)):
        along = xp.remainder(xp.floor_divide(kept, math.prod(shape[axis:])), size)
        result.append(
            (masked(None if valid is None else xp.take(valid, kept), Leaf(xp, along)), size)
        )
    return result


def _stretched(indexes: Sequence[Layout]) -> Sequence[Layout]:
    def at_numbers(layouts: Sequence[Layout], axis: int, _: object) -> Sequence[Layout] | None:
        return None if any(isinstance(layout, Regular) for layout in layouts) else layouts

    return broadcast(indexes, at_numbers)
