"""NumPy's functions that find positions and distinct values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from serrate.algorithms.grouping.unique import sorted_unique
from serrate.algorithms.reduce.across_lists import holds_lists
from serrate.algorithms.reduce.along_axis import all_values
from serrate.algorithms.reduce.method import number_dtype, numbers_of
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.flatten import plain_lists
from serrate.algorithms.structure.rectangular import innermost, with_values
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.array.standard_attributes import dtype_of
from serrate.ir.functions import BOOL
from serrate.layouts.layout import Leaf, unmask
from serrate.operations.elementwise.take import take
from serrate.operations.numpy_functions._arguments import refuse


@implements(np.nonzero)
def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """Return the position along each axis, ragged or not, of every value that is not zero."""
    rows = layout = to_layout(a)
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
    return tuple(Array(Leaf(xp, x)) for x in (xp.add(found, xp.before(rows.length)), *inner[::-1]))


@implements(np.unique)
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct numbers at any depth, in order. A lazy array passes through one task."""
    refuse("unique", axis=axis)
    layout, is_item = as_operand(ar)
    layout = gather_rows(layout)
    if not isinstance(numbers := innermost(layout), Leaf):
        raise TypeError(
            f"cannot find the distinct items of type {numbers.type}\n"
            "Select numbers, and remove missing values with sr.drop_none."
        )
    found = sorted_unique(numbers, equal_nan)
    results = [Array(found.values)]
    if return_index:
        results.append(Array(found.first))
    if return_inverse:
        results.append(wrap(with_values(layout, found.inverse), is_item))
    if return_counts:
        results.append(Array(found.counts))
    return results[0] if len(results) == 1 else tuple(results)


@implements(np.take)
def take_along(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: None = None, mode: str = "raise"
) -> Array:
    """Index one axis; with ``axis=None``, look the indices up in the flattened numbers."""
    refuse("take", out=out)
    if axis is None:
        return take(all_values(as_operand(a)[0]), indices, mode=mode)
    if mode != "raise":
        raise ValueError(f"np.take has no mode {mode!r} along an axis\nClip the indices first.")
    if dtype_of(as_operand(indices)[0]) == BOOL:
        raise TypeError("cannot take at booleans\nIndex with the mask, or pass integers.")
    array = Array(a)
    taken: Array = array[*[slice(None)] * normalize_axis_index(axis, array.ndim), indices]
    return taken
