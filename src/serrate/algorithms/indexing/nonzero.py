"""Finding where an array is true."""

from __future__ import annotations

from serrate.algorithms.reduce.across_lists import holds_lists
from serrate.algorithms.reduce.method import number_dtype, numbers_of
from serrate.algorithms.structure.flatten import plain_lists
from serrate.ir.functions import BOOL
from serrate.layouts.layout import Layout, Leaf, unmask


def true_positions(rows: Layout) -> list[Leaf]:
    """Return the position along each axis, ragged or not, of every value that is not zero."""
    layout = rows
    xp, levels = layout.xp, []
    while holds_lists(unmask(layout)[1]):
        lists = plain_lists(layout)
        levels.append(lists.segments)
        layout = lists.content
    valid, values = unmask(layout)
    number_dtype("nonzero", values.type)
    truth = xp.astype(numbers_of(values), BOOL)
    found = xp.positions(truth if valid is None else xp.logical_and(truth, valid))
    inner = []
    for segments in reversed(levels):
        inner.append(xp.take(segments.local_index, found))
        found = xp.take(segments.parents, found)
    return [Leaf(xp, x) for x in (xp.add(found, xp.before(rows.length)), *inner[::-1])]
