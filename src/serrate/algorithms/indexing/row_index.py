"""Selecting rows of an array that may be cut into partitions.

Each partition works out which of the wanted rows are its own. ``xp.before(length)`` is the number
of its first row in the whole array, and ``xp.total(length)`` is the number of all rows.
"""

from __future__ import annotations

from serrate.algorithms.grouping.sort import inverse
from serrate.algorithms.indexing.positions import (
    MASK_DIFFERS,
    NO_SUCH_ROW,
    Span,
    checked_position,
    first_and_count,
    flat_index,
    steps_within,
)
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.arrangements import Sorted
from serrate.algorithms.rows.exchange import Side, prefers_exchange, rearranged, transport
from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.rows.join import rows_numbered
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.layouts.layout import Layout, Leaf, masked
from serrate.layouts.segments import Segments


def slice_rows(layout: Layout, span: Span) -> Layout:
    """Return a slice of the rows. Each stays in its partition, unless the step is negative."""
    xp, step = layout.xp, abs(span.step)
    if span.start is None and span.stop is None and span.step == 1:
        return layout
    bounds = [None if x is None else xp.known(x) for x in (span.start or 0, span.stop)]
    if span.step > 0 and all(x is not None and x >= 0 for x in bounds):
        layout = transport().first_rows(layout, bounds[1] or 0)
    first, count = first_and_count(xp, span, xp.total(layout.length))
    if span.step < 0:
        first = xp.subtract(first, xp.multiply(xp.subtract(count, 1), step))

    start = xp.subtract(first, xp.before(layout.length))
    skipped = xp.minimum(steps_within(xp, xp.subtract(0, start), step), count)
    reached = xp.minimum(steps_within(xp, xp.subtract(layout.length, start), step), count)
    start, length = xp.add(start, xp.multiply(skipped, step)), xp.subtract(reached, skipped)
    if _takes_at_most_one(xp, span):
        # This changes no value, but shows `align_rows` that these are the rows to stretch.
        length = xp.minimum(length, 1)
    if step == 1:
        rows = layout.slice(start, length)
    else:
        rows = layout.take(xp.add(xp.multiply(xp.arange(length), step), start))
    if span.step > 0:
        return rows
    if prefers_exchange(numbered := Side(Leaf(xp, row_numbers(xp, rows.length)), rows)):
        return rearranged(numbered, Sorted(descending=(True,)))
    rows = gather_rows(rows)
    return rows.take(xp.subtract(xp.subtract(rows.length, 1), xp.arange(rows.length)))


def _takes_at_most_one(xp: NumpyLike, span: Span) -> bool:
    """Return whether a slice is like ``[:1]``, ``[3:4]`` or ``[-1:]``."""
    start = 0 if span.start is None else xp.known(span.start)
    if start is None or span.step < 0:
        return False
    if span.stop is None:
        return start == -1
    return start != -1 and xp.known(span.stop) == start + 1


def pad_rows(layout: Layout, target: Scalar, clip: bool) -> Layout:
    """Return at least ``target`` rows, the new ones missing; with ``clip``, exactly that many."""
    xp, rows = layout.xp, gather_rows(slice_rows(layout, Span(None, target if clip else None, 1)))
    position = xp.arange(target if clip else xp.maximum(rows.length, target))
    return masked(xp.less(position, rows.length), rows.take(position))


def index_rows(layout: Layout, index: Layout) -> Layout:
    """Return the rows that a flat array of booleans or integers selects."""
    xp = layout.xp
    if flat_index(index)[2]:
        layout, index = align_rows([layout, index], MASK_DIFFERS, stretch=False)
        valid, keep, _ = flat_index(index)
        kept = xp.positions(keep)
        return masked(None if valid is None else xp.take(valid, kept, True), layout.take(kept))
    valid, positions, _ = flat_index(index)
    positions = checked_position(xp, positions, xp.total(layout.length), valid, NO_SUCH_ROW)
    take = rows_numbered if xp.partitioned(index.length) else take_rows
    return masked(valid, take(layout, positions))


def take_rows(layout: Layout, positions: Buffer) -> Layout:
    """Return the rows at some positions. Only those rows leave their partitions."""
    xp = layout.xp
    if not xp.partitioned(layout.length):
        return layout.take(positions)
    positions = xp.maximum(xp.minimum(positions, xp.subtract(xp.total(layout.length), 1)), 0)
    order = xp.argsort(positions, Segments.whole(xp, xp.length(positions)).offsets)
    wanted, first = xp.take(positions, order), xp.before(layout.length)
    edges = xp.searchsorted(wanted, xp.add(xp.multiply(xp.arange(2), layout.length), first))
    start, stop = xp.item(edges, 0), xp.item(edges, 1)
    own = layout.take(xp.subtract(xp.slice(wanted, start, xp.subtract(stop, start)), first))
    return gather_rows(own).take(inverse(xp, order))
