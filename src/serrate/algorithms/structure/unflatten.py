"""Grouping items into lists."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present, descend, resolve_axis
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Regular,
    Union,
    masked,
    unmask,
)
from serrate.layouts.segments import Segments

_NEGATIVE = Failure(ValueError, "a list cannot have {} items", "Pass counts of zero or more.")
_DO_NOT_FIT = Failure(
    ValueError,
    "the counts add up to {}, but there are {} items",
    "Take the counts from the array that was flattened, after the same cuts.",
)
_STRADDLES = Failure(
    ValueError,
    "a new list would straddle two of the lists around it",
    "Pass counts that add up to the length of each of those lists in turn.",
)


def unflatten_layout(layout: Layout, counts: Layout | int, axis: int) -> Layout:
    """Return a layout with the items along an axis grouped into lists of some lengths."""
    if resolve_axis(layout.type, axis) == 0:
        return _grouped(layout, counts)
    if not isinstance(counts, int) and counts.type.ndim == resolve_axis(layout.type, axis) + 1:
        return _grouped_in_place(layout, counts, counts.type.ndim - 1)

    def at_axis(lists: Lists, present: Present) -> Layout:
        xp = lists.xp
        outer = List(lists.segments.only(present), lists.content).packed()
        if isinstance(counts, int):
            size = max(counts, 1)
            fits = xp.equal(xp.remainder(outer.counts, size), 0)
            segments = Segments(xp, xp.check(xp.floor_divide(outer.counts, size), fits, _STRADDLES))
            return List(segments, Regular(outer.content, _size(counts, None), segments.total))
        return _regrouped(outer, _grouped(outer.content, counts))

    # Which of two partitions an empty list falls in cannot be told from either one.
    return descend(layout if isinstance(counts, int) else gather_rows(layout), axis, at_axis)


def _grouped_in_place(layout: Layout, counts: Layout, axis: int) -> Layout:
    """Group each list along an axis by its own list of counts. No row looks at another."""

    def at_axis(inner: Sequence[Layout], depth: int, present: Present) -> Sequence[Layout] | None:
        if depth < axis - 1 or any(isinstance(x, Option | Union) for x in inner):
            return None
        items, sizes = (
            List(x.segments.only(present), x.content).packed() for x in map(plain_lists, inner)
        )
        xp, (valid, given) = items.xp, _counts(sizes.content)
        given = given if valid is None else xp.where(valid, given, 0)
        given = xp.check(given, xp.greater_equal(given, 0), _NEGATIVE, given)
        sums = sizes.segments.reduce("sum", given)
        outer = xp.check(
            sizes.counts, xp.equal(sums, items.counts), _DO_NOT_FIT, sums, items.counts
        )
        lists = masked(valid, List.from_counts(given, items.content))
        return [List.from_counts(outer, lists)]

    return broadcast([layout, counts], at_axis, right=False)[0]


def _counts(counts: Layout) -> tuple[Buffer | None, Buffer]:
    valid, leaf = unmask(counts)
    if not isinstance(leaf, Leaf) or not (leaf.unknown or leaf.dtype.kind in "iu"):
        raise ValueError(f"the counts are of type {counts.type}\nPass a flat array of integers.")
    return valid, leaf.xp.astype(leaf.data, INDEX)


def _size(size: int, available: int | None) -> int:
    if size < 0 or (available is not None and size > available):
        raise ValueError(f"cannot make lists of {size} items\nPass a size that fits the array.")
    return size


def _grouped(items: Layout, counts: Layout | int) -> Layout:
    xp = items.xp
    if isinstance(counts, int):
        rows, size = gather_rows(items), _size(counts, xp.known(items.length))
        length = xp.check(
            xp.floor_divide(rows.length, size),
            xp.less_equal(size, rows.length),
            _DO_NOT_FIT,
            size,
            rows.length,
        )
        return Regular(rows, size, length)
    if not xp.partitioned(items.length):
        counts = gather_rows(counts)
    valid, given = _counts(counts)
    segments = Segments(xp, given if valid is None else xp.where(valid, given, 0))
    # If the counts' total is the very node that is the items' length, the items were flattened
    # from lists with these counts, and nothing needs checking.
    if xp.known(segments.total) is not None or not xp.same(segments.total, items.length):
        allowed = xp.greater_equal(segments.counts, 0)
        segments = Segments(xp, xp.check(segments.counts, allowed, _NEGATIVE, given))
        items = items if xp.partitioned(segments.total) else gather_rows(items)
        _, items = align_rows([Record(xp, {}, segments.total), items], _DO_NOT_FIT, stretch=False)
    elif valid is not None:
        # With the counts as they were given, the result broadcasts with its origin unchecked.
        segments = Segments(xp, given, segments.starts)
    return masked(valid, List(segments, items))


def _regrouped(outer: Lists, inner: Layout) -> Layout:
    """Return new inner lists, grouped to hold the same items as the old outer ones."""
    xp, edges, wanted = outer.xp, plain_lists(inner).segments.offsets, outer.segments.offsets
    last = xp.subtract(xp.searchsorted(edges, wanted, "right"), 1)
    last = xp.check(last, xp.equal(xp.take(edges, last), wanted), _STRADDLES)
    last = xp.where(xp.equal(xp.arange(xp.length(last)), 0), 0, last)
    counts = xp.subtract(xp.slice(last, 1, outer.length), xp.slice(last, 0, outer.length))
    return List.from_counts(counts, inner)
