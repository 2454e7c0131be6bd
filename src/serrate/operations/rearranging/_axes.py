"""Reading the ``axis`` argument."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_tuple

from serrate.layouts.layout import Layout


def axes_of(layout: Layout, is_item: bool, axis: int | Sequence[int] | None) -> tuple[int, ...]:
    """Return distinct axes, counted from the rows; for None, all of them."""
    ndim = len(layout.type.shape) + 1 - is_item
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)
