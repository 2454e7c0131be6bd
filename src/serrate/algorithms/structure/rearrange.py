"""Repeating and reordering the items along an axis."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from serrate.algorithms.broadcast.broadcast import broadcast, is_list, match_lists, or_absent
from serrate.algorithms.broadcast.descend import Present, apply_at_axis, descend
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.concatenate import concatenate_rows
from serrate.algorithms.structure.flatten import without_options
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Union, lists_of
from serrate.layouts.segments import Segments

_NEGATIVE = Failure(ValueError, "cannot repeat an item {} times", "Pass counts of zero or more.")
_COUNTS_DIFFER = Failure(
    ValueError,
    "there are {} items to repeat, but {} counts",
    "Pass one count, or one for each item along the axis.",
)


def repeat_items(layout: Layout, repeats: int | Layout, axis: int) -> Layout:
    """Return each item along an axis several times over. Every row stays in its partition.

    A layout of ``repeats`` is flat, and serves every list, or is nested like the lists.
    """
    xp = layout.xp
    if isinstance(repeats, int):
        xp.check(0, repeats >= 0, _NEGATIVE, repeats)
        if axis == 0:
            return _each(layout, repeats)
        return descend(layout, axis, functools.partial(_each_in_lists, repeats))
    if repeats.type.ndim not in (1, axis + 1):
        raise ValueError(
            f"counts of type {repeats.type} do not fit axis {axis}\n"
            "Pass flat counts, or counts nested like the lists along that axis."
        )
    if axis == 0:
        layout, repeats = align_rows([layout, repeats], _COUNTS_DIFFER, stretch=_single(repeats))
        return layout.take(Segments(xp, _counts(repeats, None)).parents)
    if repeats.type.ndim == 1:
        table = gather_rows(repeats)
        return descend(layout, axis, lambda lists, present: _by_place(lists, table, present))

    def at_axis(inner: Sequence[Layout], depth: int, present: Present) -> Sequence[Layout] | None:
        if depth < axis - 1 or any(isinstance(x, Option | Union) for x in inner):
            return None
        every = [x for x in inner if isinstance(x, Lists) and is_list(x)]
        segments, (items, counts) = match_lists(every, present, _COUNTS_DIFFER)
        times = _counts(counts, None if present is None else segments.repeat(present))
        repeated = items.take(Segments(xp, times).parents)
        return [List.from_counts(segments.reduce("sum", times), repeated, inner[0].parameters)]

    return broadcast([layout, repeats], at_axis, right=False)[0]


def _single(repeats: Layout) -> bool:
    return repeats.xp.known(repeats.length) == 1


def _counts(repeats: Layout, present: Present) -> Buffer:
    xp, repeats = repeats.xp, without_options(repeats, "the counts of repeat", present)
    if not isinstance(repeats, Leaf) or not (repeats.unknown or repeats.dtype.kind in "biu"):
        raise TypeError(f"cannot repeat by counts of type {repeats.type}\nPass integers.")
    counts = xp.astype(repeats.data, INDEX)
    allowed = or_absent(xp, xp.greater_equal(counts, 0), present)
    return xp.maximum(xp.check(counts, allowed, _NEGATIVE, counts), 0)


def _each(items: Layout, times: int) -> Layout:
    xp = items.xp
    return items.take(xp.floor_divide(xp.arange(xp.multiply(items.length, times)), times))


def _each_in_lists(times: int, lists: Lists, _: Present) -> Layout:
    return _longer(lists, times, _each(lists.packed().content, times))


def _longer(lists: Lists, times: int, content: Layout) -> Layout:
    size = None if lists.size is None else lists.size * times
    return lists_of(_scaled(lists, times), content, size, lists.parameters)


def _scaled(lists: Lists, times: int) -> Segments:
    xp = lists.xp
    return Segments(xp, xp.multiply(lists.counts, times), same_size=lists.segments.same_size)


def _by_place(lists: Lists, table: Layout, present: Present) -> Layout:
    xp, runs = lists.xp, Segments(lists.xp, _counts(table, None))
    fits = or_absent(xp, xp.equal(lists.counts, table.length), present)
    starts = xp.check(lists.segments.starts, fits, _COUNTS_DIFFER, lists.counts, table.length)
    segments = Segments.repeated(xp, lists.length, runs.total)
    index = xp.add(segments.repeat(starts), xp.take(runs.parents, segments.local_index))
    return lists_of(segments, lists.content.take(index), xp.known(runs.total), lists.parameters)


def tile_items(layout: Layout, times: int, axis: int) -> Layout:
    """Return all the items along an axis, several times over. Partitions are repeated whole."""
    xp = layout.xp
    xp.check(0, times >= 0, _NEGATIVE, times)
    if times == 1:
        return layout
    if axis == 0 and times and xp.partitioned(layout.length):
        return concatenate_rows([layout] * times)
    if axis == 0:
        places = xp.arange(xp.multiply(layout.length, times))
        return layout.take(xp.remainder(places, layout.length))

    def at_axis(lists: Lists, _: Present) -> Layout:
        segments = _scaled(lists, times)
        return _longer(lists, times, _around(lists, segments, segments.local_index))

    return descend(layout, axis, at_axis)


def roll_items(layout: Layout, shift: int, axis: int) -> Layout:
    """Return the items along an axis shifted, with those that fall off the end at the start."""
    return _reordered(layout, axis, lambda places: layout.xp.subtract(places, shift))


def flip_items(layout: Layout, axis: int) -> Layout:
    """Return the items along an axis in reverse."""
    return _reordered(layout, axis, lambda places: layout.xp.subtract(-1, places))


def _reordered(layout: Layout, axis: int, source: Callable[[Buffer], Buffer]) -> Layout:
    def at_axis(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        items = _around(packed, packed.segments, source(packed.segments.local_index))
        return packed.with_content(items.fitted(packed.content.length))

    return apply_at_axis(layout, axis, at_axis)


def _around(lists: Lists, segments: Segments, places: Buffer) -> Layout:
    """Return the items at some places in their lists, going round at the ends."""
    xp = lists.xp
    inside = xp.remainder(places, segments.repeat(lists.counts))
    return lists.content.take(xp.add(segments.repeat(lists.segments.starts), inside))
