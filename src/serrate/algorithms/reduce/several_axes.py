"""Reducing along one axis, along several at once, or along all."""

from __future__ import annotations

from typing import TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from serrate.algorithms.broadcast.descend import apply_to_items, descend, resolve_axis
from serrate.algorithms.reduce.along_axis import reduce_all, reduce_lists, reduce_rows
from serrate.algorithms.reduce.method import Reduction
from serrate.algorithms.structure.flatten import join_inner, plain_lists
from serrate.algorithms.structure.rectangular import as_rectangular
from serrate.layouts.layout import Layout, Regular, with_shape

Axes: TypeAlias = int | tuple[int, ...] | None


def reduce_axes(layout: Layout, how: Reduction, axis: Axes, keepdims: bool) -> tuple[Layout, bool]:
    """Return a reduced layout, and whether the row axis is gone.

    If it is, the layout has one row, and that row is the result.
    """
    depth = layout.type.depths[0]
    if axis is None:
        row = reduce_all(layout, how)
        return (with_shape(row, (1,) * depth), False) if keepdims else (row, True)
    if not isinstance(axis, tuple):
        if resolve_axis(layout.type, axis) == 0:
            return reduce_rows(layout, how), not keepdims
        return reduce_lists(layout, how, axis, keepdims), False

    axes = sorted(normalize_axis_tuple(axis, depth))
    if len(axes) == depth:
        return reduce_axes(layout, how, None, keepdims)
    if not axes:
        return reduce_lists(_with_axis_at(layout, depth), how, depth), False
    result, is_item = reduce_axes(_merged(layout, axes), how, axes[0], keepdims)
    for each in axes[1:] if keepdims else ():
        result = _with_axis_at(result, each)
    return result, is_item


def _merged(layout: Layout, axes: list[int]) -> Layout:
    """Merge several axes into one, in the place of the first. No row changes its partition."""
    first, depth = axes[0], layout.type.depths[0]
    if axes[-1] - first >= len(axes):
        rectangular = as_rectangular(
            layout, f"reducing along the axes {tuple(axes)}", keep_partitions=True
        )
        later = [k for k in range(first, depth) if k not in axes]
        layout = rectangular.permuted([*range(first), *axes, *later]).layout()
    for _ in axes[1:]:
        layout = descend(layout, first, join_inner) if first else plain_lists(layout).content
    return layout


def _with_axis_at(layout: Layout, axis: int) -> Layout:
    return apply_to_items(layout, axis - 1, lambda items: Regular(items, 1, items.length))
