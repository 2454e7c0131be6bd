"""NumPy's functions that add, remove, move and resize axes."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from serrate.algorithms.broadcast.descend import apply_to_items
from serrate.algorithms.rows.gather import as_one_list, gather_rows
from serrate.algorithms.structure.rectangular import (
    Rectangular,
    as_rectangular,
    known_size,
    product,
    shape_of,
)
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Regular
from serrate.operations.rearranging._axes import axes_of

_NOT_THAT_MANY = Failure(
    ValueError,
    "cannot reshape {} items into a shape that holds {}",
    "Pass sizes whose product is the number of items, or -1 for one of them.",
)
_NO_STRETCH = Failure(
    ValueError,
    "cannot broadcast an axis of size {} to size {}",
    "Only an axis of size 1 can be stretched.",
)

Shape = int | Sequence[int | None]


def _sizes(shape: Shape) -> list[int | None]:
    given = shape if isinstance(shape, Sequence) else [shape]
    return [None if size is None else operator.index(size) for size in given]


@implements(np.transpose)
def transpose(a: ArrayLike, axes: Sequence[int] | None = None, purpose: str = "transpose") -> Array:
    """Put the axes in another order. Rows that stay first stay in their partitions."""
    layout, is_item = as_operand(a)
    every = axes_of(layout, is_item, None)
    order = every[::-1] if axes is None else axes_of(layout, is_item, axes)
    if len(order) != len(every):
        raise ValueError(f"{order} is no order of {len(every)} axes\nName each axis once.")
    if order == every:
        return wrap(layout, is_item)
    first = next(k for k in every if order[k] != k)
    if first == 0:
        return wrap(as_rectangular(layout, purpose).permuted(order).layout())
    inner_order = [k - first + 1 for k in order[first - 1 :]]

    def permuted(items: Layout) -> Layout:
        regular = as_rectangular(items, purpose, keep_partitions=True, first_axis=first - 1)
        return regular.permuted(inner_order).layout()

    # The axes that stay in front may be ragged. A size that is not known takes all the rows.
    if None in layout.type.shape[first - 1 :]:
        layout = gather_rows(layout)
    return wrap(apply_to_items(layout, first - 1, permuted))


@implements(np.moveaxis)
def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Move some axes to other places, and keep the order of the rest."""
    layout, is_item = as_operand(a)
    sources, places = axes_of(layout, is_item, source), axes_of(layout, is_item, destination)
    if len(sources) != len(places):
        raise ValueError(
            f"cannot move {len(sources)} axes to {len(places)} places\nPass as many of each."
        )
    order = [k for k in axes_of(layout, is_item, None) if k not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return transpose(a, order, "moveaxis")


@implements(np.matrix_transpose)
def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swap the last two axes."""
    if (ndim := len(shape_of(*as_operand(x)))) < 2:
        raise ValueError(f"a matrix has 2 dimensions, but this array has {ndim}\nReshape it first.")
    return transpose(x, [*range(ndim - 2), ndim - 1, ndim - 2])


@implements(np.expand_dims)
def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> Array:
    """Add axes of size one, at some places in the result."""
    layout, is_item = as_operand(a)
    count = len(axis) if isinstance(axis, Sequence) else 1
    for each in sorted(normalize_axis_tuple(axis, len(shape_of(layout, is_item)) + count)):
        if each:
            layout = apply_to_items(layout, each - 1, lambda x: Regular(x, 1, x.length))
        elif not is_item:
            layout = as_one_list(layout)
        is_item = False
    return wrap(layout, is_item)


@implements(np.squeeze)
def squeeze(a: ArrayLike, axis: int | Sequence[int] | None = None) -> Array:
    """Remove some axes of size one, or all that are known to have it."""
    layout, is_item = as_operand(a)
    shape = shape_of(layout, is_item)
    ones = [k for k, size in enumerate(shape) if size == 1]
    axes = axes_of(layout, is_item, ones if axis is None else axis)
    for each in axes:
        if (size := known_size(layout, each, "squeeze")) != 1:
            raise ValueError(f"axis {each} has size {size}\nOnly squeeze axes of size 1.")
    index = [0 if k in axes else slice(None) for k in range(len(shape))]
    return wrap(layout, True) if is_item else Array(layout)[*index]


@implements(np.reshape)
def reshape(a: ArrayLike, shape: Shape, order: str = "C") -> Array:
    """Give the items another shape. A first size of None stands for the rows as they are.

    Partitions are kept if each row becomes a whole number of rows, and that size is -1 or None.
    """
    (layout, _), sizes = as_operand(a), _sizes(shape)
    inner = [size for size in sizes[1:] if size is not None]
    free = [k for k, size in enumerate(sizes) if size == -1]
    if order != "C" or None in sizes[1:] or len(free) > 1 or any((x or 0) < -1 for x in sizes):
        raise ValueError(
            f"cannot reshape to {tuple(sizes)} in order {order!r}\n"
            "Pass sizes of zero or more, with at most one -1, in order 'C'."
        )
    xp, row = layout.xp, math.prod(size or 0 for size in layout.type.shape)
    same_rows = sizes[:1] == [None]
    by_row = same_rows or (free == [0] and all(inner) and row % math.prod(inner) == 0)
    regular = as_rectangular(layout, "reshape", keep_partitions=by_row)

    outer = regular.shape[:1] if same_rows else ()
    wanted, found = sizes[same_rows:], product(xp, regular.shape[same_rows:])
    held = math.prod(size for size in wanted if size is not None and size != -1)
    if free and not held:
        raise ValueError(f"the size of -1 in {tuple(sizes)} could be any\nSpell it out.")
    rest = xp.floor_divide(found, held) if free else 1
    held = xp.multiply(held, rest)
    start = xp.check(0, xp.equal(found, held), _NOT_THAT_MANY, found, held)
    items = (
        regular.items if xp.known(start) == 0 else regular.items.slice(start, regular.items.length)
    )
    result = Rectangular(items, (*outer, *[rest if size == -1 else size for size in wanted]))
    return wrap(result.layout(), not sizes)


@implements(np.broadcast_to)
def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """Stretch axes of size one, and add axes at the front. A size of None keeps an axis's own."""
    (layout, is_item), sizes = as_operand(array), _sizes(shape)
    added = len(sizes) - len(shape_of(layout, is_item))
    if added < 0 or None in sizes[:added] or any((size or 0) < 0 for size in sizes):
        raise ValueError(
            f"cannot broadcast the shape {shape_of(layout, is_item)} to {tuple(sizes)}\n"
            "Pass a size for every axis, or use broadcast_arrays with an array of that shape."
        )
    regular = as_rectangular(layout, "broadcast_to", keep_partitions=sizes[:1] == [None])
    xp, target, strides = layout.xp, list[Any](sizes[:added]), list[Any]([0] * added)
    for own, stride, size in zip(regular.shape, regular.strides, sizes[added:], strict=False):
        if size is not None:
            same = xp.equal(own, size)
            fits = xp.logical_or(same, xp.equal(own, 1))
            stride = xp.check(xp.where(same, stride, 0), fits, _NO_STRETCH, own, size)
        target.append(own if size is None else size)
        strides.append(stride)
    return wrap(regular.strided(target, strides).layout(), not sizes)
