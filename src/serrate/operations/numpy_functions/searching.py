"""NumPy's functions that find positions and distinct values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.grouping.unique import Unique
from serrate.algorithms.indexing.nonzero import true_positions
from serrate.algorithms.indexing.ragged_index import index_ragged
from serrate.algorithms.indexing.row_index import index_rows
from serrate.algorithms.reduce.along_axis import all_values
from serrate.algorithms.structure.flatten import plain_lists, without_options
from serrate.algorithms.structure.rectangular import innermost, with_values
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand, to_layout, to_layouts
from serrate.array.standard_attributes import dtype_of
from serrate.ir.functions import BOOL
from serrate.layouts.layout import Layout, Leaf, Lists
from serrate.operations.elementwise.take import take
from serrate.operations.numpy_functions._arguments import refuse
from serrate.operations.numpy_functions.axes import moveaxis


@implements(np.nonzero)
def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """Return the position along each axis, ragged or not, of every value that is not zero."""
    return tuple(map(Array, true_positions(to_layout(a))))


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
    """Return the distinct numbers or strings at any depth, in order."""
    refuse("unique", axis=axis)
    layout, is_item = as_operand(ar)
    layout = without_options(layout, "the input of unique")
    if not (isinstance(values := innermost(layout), Leaf) or values.is_string):
        raise TypeError(
            f"cannot find the distinct items of type {values.type}\n"
            "Select a field of numbers or strings, or use sr.group_by."
        )
    found = Unique(values, equal_nan)
    results = [Array(found.values)]
    if return_index:
        results.append(Array(found.index))
    if return_inverse:
        results.append(wrap(with_values(layout, found.inverse()), is_item))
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


@implements(np.take_along_axis)
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """Index each list along an axis by the matching list of ``indices``. The last may be ragged."""
    layout, index = to_layouts([arr, indices])
    if axis is None:
        layout, axis = all_values(layout), 0
    if (ndim := layout.type.ndim) != index.type.ndim:
        raise ValueError(
            f"the array has {ndim} dimensions, but the indices have {index.type.ndim}\n"
            "Give them as many, for instance with keepdims=True."
        )
    if dtype_of(index) == BOOL:
        raise IndexError("cannot take at booleans\nIndex with the mask, or pass integers.")
    if normalize_axis_index(axis, ndim) < ndim - 1:
        last = (moveaxis(each, axis, -1) for each in (layout, index))
        return moveaxis(take_along_axis(next(last), next(last)), -1, axis)
    if ndim == 1:
        return Array(index_rows(layout, index))

    def at_axis(inner: Sequence[Layout], depth: int, present: Present) -> Sequence[Layout] | None:
        lists, positions = inner
        if depth < ndim - 2 or not (isinstance(lists, Lists) and isinstance(positions, Lists)):
            return None
        taken = index_ragged(lists, positions, (), present)
        return [positions.packed().with_content(plain_lists(taken).content)]

    return Array(broadcast([layout, index], at_axis, right=False)[0])
