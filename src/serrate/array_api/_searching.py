"""Sorting, searching, and distinct values."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from serrate.algorithms.reduce.along_axis import without_nan
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.structure.rectangular import holds_plain_numbers, ragged_axes
from serrate.array.array import Array
from serrate.array.operands import to_layout
from serrate.array.standard_attributes import dtype_of
from serrate.array_api._shared import promoted, standard
from serrate.layouts.layout import Layout, List, Lists, lists_of, masked, unmask
from serrate.layouts.segments import Segments
from serrate.operations.elementwise.searchsorted import searchsorted as places_in
from serrate.operations.elementwise.where import where as chosen
from serrate.operations.numpy_functions import searching
from serrate.operations.reducers.count_nonzero import count_nonzero as counted
from serrate.operations.sorting.argsort import argsort as order_of
from serrate.operations.sorting.sort import sort as in_order


class UniqueAll(NamedTuple):
    """What `unique_all` returns."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    """What `unique_counts` returns."""

    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    """What `unique_inverse` returns."""

    values: Array
    inverse_indices: Array


@standard
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Sort along an axis, always stably. NaN counts as the largest value."""
    return _sorted(in_order, x, axis, descending)


@standard
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the positions that `sort` along an axis."""
    return _sorted(order_of, x, axis, descending)


def _sorted(operation: Callable[..., Array], x: Array, axis: int, descending: bool) -> Array:
    """Sort NaN as the largest value. `sr.sort` puts it first, so to ascend it becomes None."""
    layout = to_layout(x)
    keys = layout if descending else without_nan(layout)
    if holds_plain_numbers(layout):
        return Array(_typed_like(operation(keys, axis, ascending=not descending)._layout, layout))
    is_last = axis in (-1, layout.type.ndim - 1)
    if dtype_of(layout) is None or (ragged_axes(layout) and not is_last):
        return operation(layout, axis, ascending=not descending)
    # Among values that may be None, a sorted None could have been either, so go by position.
    order = Array(_typed_like(order_of(keys, axis, ascending=not descending)._layout, layout))
    return order if operation is order_of else searching.take_along_axis(layout, order, axis)


def _typed_like(result: Layout, original: Layout) -> Layout:
    """Give sorted values the original's type: its regular lists, and NaN where it became None."""
    (valid, lists), original = unmask(result), unmask(original)[1]
    if not (isinstance(lists, Lists) and isinstance(original, Lists)):
        return lists
    if valid is not None and original.size is not None:
        counts = lists.xp.full(lists.length, original.size)
        lists = List(Segments(lists.xp, counts, lists.segments.starts), lists.content)
    lists = lists.packed()
    segments = Segments(lists.xp, lists.counts, same_size=original.segments.same_size)
    content = _typed_like(lists.content, original.content)
    return masked(valid, lists_of(segments, content, original.size, original.parameters))


@standard
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Return the position along each axis of every value that is not zero."""
    return searching.nonzero(x)


@standard
def searchsorted(
    x1: Array, x2: Array, /, *, side: str = "left", sorter: Array | None = None
) -> Array:
    """Return where each value of ``x2`` would go in the flat, sorted ``x1``."""
    return places_in(x1, x2, side, sorter)


@standard
def where(condition: Array, x1: Array, x2: Array, /) -> Array:
    """Return ``x1`` where the condition is true, and ``x2`` elsewhere."""
    return chosen(condition, *promoted([x1, x2]))


@standard
def unique_all(x: Array, /) -> UniqueAll:
    """Return the distinct values, their first positions, each item's value, and the counts."""
    return UniqueAll(*searching.unique(x, True, True, True, equal_nan=False))


@standard
def unique_counts(x: Array, /) -> UniqueCounts:
    """Return the distinct values, and how often each occurs."""
    return UniqueCounts(*searching.unique(x, return_counts=True, equal_nan=False))


@standard
def unique_inverse(x: Array, /) -> UniqueInverse:
    """Return the distinct values, and each item's position among them."""
    return UniqueInverse(*searching.unique(x, return_inverse=True, equal_nan=False))


@standard
def unique_values(x: Array, /) -> Array:
    """Return the distinct values in order. Every NaN is distinct."""
    values: Array = searching.unique(x, equal_nan=False)
    return values


@standard
def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Index each list along an axis by the matching list of ``indices``."""
    return searching.take_along_axis(x, indices, axis)


@standard
def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the number of values that are not zero."""
    return counted(x, axis, keepdims=keepdims)
