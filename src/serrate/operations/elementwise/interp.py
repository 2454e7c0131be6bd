"""`sr.interp`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.reduce.method import numbers_of
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.failure import Failure
from serrate.ir.functions import FLOAT
from serrate.layouts.layout import Leaf
from serrate.layouts.move import on_one_nplike
from serrate.operations.elementwise._numbers import common_dtype
from serrate.operations.elementwise._tables import as_table, look_up, places_in, sorted_order
from serrate.operations.registration import operation

_BAD_TABLE = Failure(
    ValueError,
    "cannot interpolate between {} points with {} values",
    "Give one value for each point, and at least one point.",
)


@implements(np.interp)
@operation
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: complex | None = None,
    right: complex | None = None,
    period: float | None = None,
) -> Array:
    """Interpolate linearly, at any depth, between the values ``fp`` at the rising points ``xp``.

    Outside the points, the result is ``left`` or ``right``: by default, the nearest value. With a
    ``period``, positions wrap around instead, as angles do.

    >>> sr.interp(sr.Array([[0.5, 3], [], [None]]), [0, 1, 2], [10, 20, 0]).to_list()
    [[15.0, 0.0], [], [None]]
    """
    if period == 0:
        raise ValueError("the period is zero\nPass another, or none.")
    tables = _tables(as_table("xp", xp), as_table("fp", fp), period)

    def interpolated(nplike: NumpyLike, at: Buffer, points: Buffer, values: Buffer) -> Buffer:
        at = nplike.astype(at, common_dtype(nplike, at, points))
        if period is not None:
            return _between(nplike, nplike.remainder(at, abs(period)), points, values)
        result, last = (
            _between(nplike, at, points, values),
            nplike.subtract(nplike.length(points), 1),
        )
        for beyond, end, given in (("less", 0, left), ("greater", last, right)):
            outside = nplike.map(beyond, at, nplike.item(points, end))
            result = nplike.where(
                outside, nplike.item(values, end) if given is None else given, result
            )
        return result

    return look_up("interp", x, tables, interpolated)


def _tables(given_points: Leaf, given_values: Leaf, period: float | None) -> list[Leaf]:
    both = on_one_nplike([given_points, given_values])
    xp, length, other = both[0].xp, both[0].length, both[1].length
    points, values = (
        xp.astype(data, np.result_type(xp.dtype(data), FLOAT)) for data in map(numbers_of, both)
    )
    fits = xp.logical_and(xp.equal(length, other), xp.greater(length, 0))
    points = xp.check(points, fits, _BAD_TABLE, length, other)
    if period is not None:
        # The last point comes again a period earlier, and the first a period later.
        points = xp.remainder(points, abs(period))
        place = xp.subtract(xp.arange(xp.add(length, 2)), 1)
        order = xp.take(sorted_order(xp, points), xp.remainder(place, length))
        turns = xp.multiply(xp.floor_divide(place, length), abs(period))
        points, values = xp.add(xp.take(points, order), turns), xp.take(values, order)
    return [Leaf(xp, points), Leaf(xp, values)]


def _between(xp: NumpyLike, at: Buffer, points: Buffer, values: Buffer) -> Buffer:
    upper = places_in(xp, points, at, "right")
    lower = xp.subtract(upper, 1)
    x0, x1, y0, y1 = (xp.take(table, k) for table in (points, values) for k in (lower, upper))
    slope = xp.divide(xp.subtract(y1, y0), xp.subtract(x1, x0))
    result = xp.add(xp.multiply(slope, xp.subtract(at, x0)), y0)
    # Next to an infinite value, the line may be defined only from its other end, or be level.
    for other in (
        xp.add(xp.multiply(slope, xp.subtract(at, x1)), y1),
        xp.where(xp.equal(y0, y1), y0, np.nan),
    ):
        result = xp.where(xp.map("isnan", result), other, result)
    return xp.where(xp.map("isnan", at), at, xp.where(xp.equal(at, x0), y0, result))
