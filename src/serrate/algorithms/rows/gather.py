"""Bringing the rows of all partitions together.

Algorithms are written as if for one partition among many, and reach the others only through the
nplike's collectives: ``before``, ``accumulate`` and ``fold``. An eager array is a single partition,
for which those are trivial, so the same code serves both.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.layouts.buffers import map_buffers, to_buffers
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout, Lists, lists_of
from serrate.layouts.segments import Segments


def row_numbers(xp: NumpyLike, length: Scalar) -> Buffer:
    """Return the position of each row in the whole array."""
    return xp.add(xp.arange(length), xp.before(length))


def gather_rows(layout: Layout) -> Layout:
    """Return the rows of all partitions, in one task."""
    xp = layout.xp
    if not xp.partitioned(layout.length):
        return layout
    return map_buffers(layout, xp, xp.total(layout.length), xp.gather)


def fold_rows(partial: Layout, combine: Callable[[Layout], Layout]) -> Layout:
    """Reduce a layout that has one row in each partition to a single row.

    ``combine`` is given the rows of several partitions, and returns one row.
    """
    xp, (form, own) = partial.xp, unpack(partial)

    def combine_buffers(_: NumpyLike, joined: Sequence[Buffer]) -> Sequence[Buffer]:
        *buffers, markers = joined
        combined = combine(form.layout(xp, xp.length(markers), buffers))
        return [*to_buffers(combined).values(), xp.zeros(1)]

    # An extra buffer with one item for each row tells how many rows were joined. The type's own
    # buffers may not, since a record of no fields, for one, has none.
    return form.layout(xp, 1, xp.fold([*own, xp.zeros(1)], combine_buffers)[:-1])


def as_one_list(layout: Layout) -> Lists:
    """Return all the rows as the items of a single list, in one task."""
    xp, rows = layout.xp, gather_rows(layout)
    return lists_of(Segments.repeated(xp, 1, rows.length), rows, xp.known(rows.length))


def only_list(layout: Layout) -> Layout:
    """Undo `as_one_list`."""
    assert isinstance(layout, Lists)
    return layout.packed().content
