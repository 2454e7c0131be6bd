"""Lining up the rows of arrays that are used together, but may be partitioned differently.

A task sees one partition, so ``a + b`` needs row ``i`` of both arrays in the same partition. If
their lengths are the same node, that is already so. If they come from different sources or
different selections, rows have to move.
"""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.merge import choose
from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.rows.join import rows_numbered
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.ir.failure import Failure
from serrate.layouts.buffers import map_buffers
from serrate.layouts.layout import Layout

ROWS_DIFFER = Failure(
    ValueError,
    "cannot broadcast an array of {} rows with one of {}",
    "Apply the same selection to both arrays.",
)


def align_rows(
    layouts: Sequence[Layout], failure: Failure = ROWS_DIFFER, stretch: bool = True
) -> list[Layout]:
    """Return layouts with their rows in the same partitions, checking that they are as long.

    With ``stretch``, a layout of a single row is repeated. The first partitioned layout that is
    not such a row stays where it is, and the others move to match it. If one has the same number of
    partitions, only its rows that lie in the wrong partition are gathered into one task. Otherwise
    they are exchanged.
    """
    xp = layouts[0].xp
    if all(xp.same(layout.length, layouts[0].length) for layout in layouts[1:]):
        return list(layouts)
    lengths = [layout.length for layout in layouts]
    length = min(
        lengths,
        key=lambda n: (stretch and _is_single(xp, n), not xp.partitioned(n), xp.known(n) == 1),
    )

    def aligned(layout: Layout) -> Layout:
        if xp.same(layout.length, length):
            return layout
        if stretch and xp.known(layout.length) == 1:
            return layout.take(xp.zeros(length))
        found, wanted = xp.total(layout.length), xp.total(length)
        single = xp.logical_and(stretch, xp.equal(found, 1))
        fits = xp.logical_or(xp.equal(found, wanted), single)
        stride = xp.check(xp.where(single, 0, 1), fits, failure, wanted, found)
        positions = xp.multiply(row_numbers(xp, length), stride)
        if xp.paired(layout.length, length):
            return _take_nearby(layout, positions, single)
        return rows_numbered(layout, positions)

    return [aligned(layout) for layout in layouts]


def _is_single(xp: NumpyLike, length: Scalar) -> bool:
    """Return whether a length is known to be one, or is that of a lazy slice such as ``[:1]``."""
    known = xp.known(length)
    return xp.same(xp.minimum(length, 1), length) if known is None else known == 1


def _take_nearby(layout: Layout, positions: Buffer, single: Scalar) -> Layout:
    """Return a `paired` layout's rows at ``positions``, without gathering them all.

    Each position is the row's own number in the whole array, or zero if the layout has a ``single``
    row. Most rows are found in the layout's partition at the same position, which is borrowed. Only
    the *strays*, which some other partition wants, are gathered.
    """
    xp, length = layout.xp, layout.xp.length(positions)
    own = row_numbers(xp, layout.length)
    is_wanted_here = _within(xp, own, *_bounds(xp, length, xp.partition(layout.length)))
    leaving = xp.positions(xp.logical_or(xp.logical_not(is_wanted_here), single))
    strays, numbers = gather_rows(layout.take(leaving)), xp.gather(xp.take(own, leaving))

    start, stop = _bounds(xp, layout.length, xp.partition(length))
    nearby = map_buffers(layout, xp, xp.subtract(stop, start), lambda x: xp.borrow(x, length))
    return choose(
        _within(xp, positions, start, stop),
        nearby.take(xp.subtract(positions, start)),
        strays.take(xp.searchsorted(numbers, positions)),
    )


def _bounds(xp: NumpyLike, length: Scalar, partition: Scalar) -> tuple[Scalar, Scalar]:
    """Return the row numbers at which a partition starts and stops, given each one's ``length``."""
    partitions, counts = xp.fold([xp.full(1, xp.partition(length)), xp.full(1, length)])
    edges = xp.searchsorted(partitions, xp.add(xp.arange(2), partition))
    rows = xp.take(xp.cumulative_sum(counts), edges)
    return xp.item(rows, 0), xp.item(rows, 1)


def _within(xp: NumpyLike, positions: Buffer, start: Scalar, stop: Scalar) -> Buffer:
    return xp.logical_and(xp.greater_equal(positions, start), xp.less(positions, stop))
