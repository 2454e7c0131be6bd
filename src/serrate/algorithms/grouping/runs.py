"""Runs of equal items."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import descend
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.strings.values import strings_equal
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Leaf, List, Lists, Record, unmask
from serrate.layouts.segments import Segments

_IS_MISSING = Failure(
    ValueError, "cannot find runs among missing values", "Use sr.drop_none or sr.fill_none first."
)


def run_lengths_of(layout: Layout) -> Layout:
    """Return the length of each run of equal items, in the innermost lists or along the rows."""
    if layout.type.depths[1] > 1:
        return descend(layout, -1, lambda lists, _: _runs(lists.packed())[1])
    # Each partition sends its own runs, and those that meet at a boundary are then added up.
    xp = layout.xp
    values, lengths = _runs(List(Segments.whole(xp, layout.length), layout))
    runs = gather_rows(Record(xp, {"value": values, "length": lengths.content}, values.length))
    assert isinstance(runs, Record)
    _, repeats = _runs(List(Segments.whole(xp, runs.length), runs.field("value")))
    groups = Segments(xp, _numbers(repeats.content))
    return Leaf(xp, groups.reduce("sum", _numbers(runs.field("length").fitted(groups.total))))


def _numbers(layout: Layout) -> Buffer:
    assert isinstance(layout, Leaf)
    return layout.data


def _runs(lists: Lists) -> tuple[Layout, List]:
    """Return the first item of each run in some packed lists, and lists of the runs' lengths."""
    xp, items = lists.xp, lists.content
    valid, values = unmask(items)
    repeats = _equal(values, values.slice(-1, values.length))
    opens = xp.logical_or(xp.equal(lists.segments.local_index, 0), xp.logical_not(repeats))
    if valid is not None:
        # Lists of one item need no comparison, so a check on that alone could be dropped with it.
        opens = xp.check(opens, valid, _IS_MISSING)
    runs, starts = lists.segments.filter(opens)
    stops = xp.take(starts, xp.add(xp.arange(runs.total), 1), items.length)
    return items.take(starts), List(runs, Leaf(xp, xp.subtract(stops, starts)))


def _equal(items: Layout, others: Layout) -> Buffer:
    """Return which items equal their counterparts."""
    xp = items.xp
    if isinstance(items, Leaf):
        return xp.equal(items.data, _numbers(others))
    if isinstance(items, Lists) and isinstance(others, Lists):
        return strings_equal(items, others)
    raise NotImplementedError(
        f"cannot find runs of items of type {items.type}\nSelect a field of numbers or strings."
    )
