"""Running sums along any axis. Missing values stay missing, and add nothing."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.broadcast.descend import Present, apply_at_axis, resolve_axis
from serrate.algorithms.merge import conform
from serrate.algorithms.reduce.across_lists import columns_of, holds_lists
from serrate.algorithms.reduce.along_axis import reduce_lists, value_type
from serrate.algorithms.reduce.method import number_dtype, numbers_of
from serrate.algorithms.reduce.reducers import Reducer, narrowed
from serrate.algorithms.structure.concatenate import concatenate_lists, concatenate_rows
from serrate.algorithms.structure.flatten import plain_lists
from serrate.algorithms.times.units import NAT
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.ir.functions import FLOAT, INDEX
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, List, Lists, Regular, masked, unmask
from serrate.layouts.segments import Segments


def running_sums(layout: Layout, axis: int, include_initial: bool = False) -> Layout:
    """Return the running sums along an axis. With ``include_initial``, they start with a zero.

    Along the rows, flat values are summed in their own partitions. Lists are gathered.
    """
    xp, (valid, content) = layout.xp, unmask(layout)
    on_rows = resolve_axis(layout.type, axis) == 0
    if on_rows and isinstance(content, Leaf) and content.dtype.kind in "biufcm":
        numbers = _or_zero(xp, valid, content.data)
        result = masked(valid, narrowed(xp, _running(xp, numbers, None), xp.dtype(numbers)))
    else:
        result = apply_at_axis(
            layout, axis, _in_lists if on_rows or not include_initial else _from_zero
        )
    if on_rows and include_initial:
        return concatenate_rows([_sums_of_nothing(result, 1), result])
    return result


def _in_lists(lists: Lists, _: Present) -> Lists:
    packed = lists.packed()
    return packed.with_content(
        _in_groups(packed.content, packed.segments).fitted(packed.content.length)
    )


def _from_zero(lists: Lists, present: Present) -> Layout:
    sums = _in_lists(lists, present)
    initial = Regular(_sums_of_nothing(sums.content, lists.length), 1, lists.length)
    return concatenate_lists([initial, sums], 1)


def _sums_of_nothing(items: Layout, length: Scalar) -> Layout:
    xp = items.xp
    nothing = List.from_counts(xp.zeros(length), blank(xp, items.type, 0))
    return reduce_lists(nothing, Reducer("sum"), 1)


def _in_groups(items: Layout, groups: Segments) -> Layout:
    xp, (valid, content) = items.xp, unmask(items)
    if not holds_lists(content):
        type = value_type(content.type)
        number_dtype("cumulative_sum", type, refused="M")
        numbers = _or_zero(xp, valid, numbers_of(conform(content, type)))
        return masked(valid, narrowed(xp, _running(xp, numbers, groups), xp.dtype(numbers)))
    lists = plain_lists(items)
    _, columns, order = columns_of(lists, groups)
    back = xp.scatter(xp.zeros(lists.content.length), order, xp.arange(xp.length(order)))
    sums = _in_groups(lists.content.take(order), columns).take(back)
    if not isinstance(content, Regular):
        return masked(valid, List(lists.segments, sums))
    # Missing lists were emptied above, but regular ones must take up their places again.
    places = Segments(xp, content.counts, lists.segments.starts).positions
    return masked(valid, Regular(sums.take(places), content.size, content.length))


def _or_zero(xp: NumpyLike, valid: Buffer | None, numbers: Buffer) -> Buffer:
    if valid is None:
        return numbers
    return xp.where(valid, numbers, np.zeros((), xp.dtype(numbers))[()])


def _running(xp: NumpyLike, numbers: Buffer, groups: Segments | None) -> Buffer:
    """Return running sums that start again in each group, or else go through all partitions."""
    match xp.dtype(numbers).kind:
        case "c":
            parts = [_running(xp, xp.map(part, numbers), groups) for part in ("real", "imag")]
            return xp.map("complex", *parts)
        case "m":
            ticks = xp.bitcast(numbers, INDEX)
            spoiled = xp.greater(_running(xp, xp.equal(ticks, NAT), groups), 0)
            sums = xp.where(spoiled, NAT, _running(xp, ticks, groups))
            return xp.bitcast(sums, xp.dtype(numbers))
        case "f" if groups is None:
            return _floats_across_partitions(xp, xp.astype(numbers, FLOAT))
        case "f":
            assert groups is not None
            # Subtracting earlier groups' total, as below, would cost digits and spread NaN.
            (sums,) = xp.call(_FLOAT_SUMS, xp.astype(numbers, FLOAT), groups.counts)
            return xp.slice(sums, 0, groups.total)
    sums, length = xp.cumulative_sum(numbers), xp.length(numbers)
    if groups is not None:
        earlier = groups.repeat(xp.take(sums, groups.starts))
        return xp.subtract(xp.slice(sums, 1, groups.total), earlier)
    before = xp.before(xp.astype(xp.item(sums, length), INDEX))
    return xp.add(xp.slice(sums, 1, length), xp.astype(before, xp.dtype(sums)))


def _floats_across_partitions(xp: NumpyLike, numbers: Buffer) -> Buffer:
    """Return each partition's own running sums, plus the totals of the earlier ones.

    A partition is summed whole, so that the rounding does not depend on its tiles.
    """
    length = xp.length(numbers)
    (own,) = xp.call(_PARTITION_SUMS, numbers, xp.full(1, length))
    ends, own = xp.minimum(xp.length(own), 1), xp.slice(own, 0, length)
    if not xp.partitioned(length):
        return own
    start, last = xp.before(length), xp.slice(own, xp.subtract(length, 1), ends)
    starts, totals = xp.fold([xp.full(ends, start), last])
    earlier = xp.take(xp.cumulative_sum(totals), xp.searchsorted(starts, xp.full(1, start)))
    return xp.add(own, xp.take(earlier, xp.zeros(length)))


def _float_sums(numbers: NDArray[Any], counts: NDArray[Any]) -> Sequence[NDArray[Any]]:
    """Return running sums that start again in each group.

    To avoid a Python loop over the groups, those within a factor of two in length are summed
    together, as the rows of a padded matrix.
    """
    if len(counts) == 1:
        with np.errstate(all="ignore"):
            return [np.cumsum(numbers)]
    sums, starts, classes = np.empty_like(numbers), np.cumsum(counts) - counts, np.frexp(counts)[1]
    for each in np.unique(classes):
        in_class = classes == each
        column = np.arange(counts[in_class].max())
        index, inside = starts[in_class, np.newaxis] + column, column < counts[in_class, np.newaxis]
        with np.errstate(all="ignore"):
            sums[index[inside]] = np.cumsum(numbers.take(index, mode="clip"), axis=1)[inside]
    return [sums]


_FLOAT_SUMS = Opaque(
    "cumulative_sum", _float_sums, (FLOAT,), "rows", "serrate.cumulative_sum", is_pure=True
)
_PARTITION_SUMS = dataclasses.replace(_FLOAT_SUMS, extent="partition")
