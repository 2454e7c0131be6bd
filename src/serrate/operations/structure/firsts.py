"""`sr.firsts`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present, descend, resolve_axis
from serrate.algorithms.indexing.positions import Span
from serrate.algorithms.indexing.row_index import slice_rows
from serrate.algorithms.rows.gather import gather_rows
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.layout import Layout, List, Lists, Option
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation


@operation
def firsts(array: ArrayLike, axis: int = 1) -> Array:
    """Return the first item of each list, or None where the list is empty.

    >>> sr.firsts(sr.Array([[1, 2], [], [3]])).to_list()
    [1, None, 3]
    """
    layout = to_layout(array)
    xp = layout.xp

    def first(lists: Lists, _: Present) -> Layout:
        # An empty list takes some arbitrary item, which is safe, and the mask hides it.
        early = lists.segments.reduced_early(lists.content, None)
        return Option(
            xp.greater(lists.counts, 0), early or lists.content.take(lists.segments.starts)
        )

    if resolve_axis(layout.type, axis) == 0:
        # Bring the first row to one task, and treat it as a list of at most one item.
        head = gather_rows(slice_rows(layout, Span(None, 1, 1)))
        return wrap(first(List(Segments.whole(xp, head.length), head), None), is_item=True)
    return wrap(descend(layout, axis, first))
