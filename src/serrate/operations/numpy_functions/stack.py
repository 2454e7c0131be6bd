"""`sr.stack`."""

from __future__ import annotations

from collections.abc import Iterable

from numpy.lib.array_utils import normalize_axis_index

from serrate.algorithms.broadcast.descend import apply_to_items
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import as_one_list
from serrate.algorithms.structure.concatenate import concatenate_lists, concatenate_rows
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.ir.failure import Failure
from serrate.layouts.layout import Regular
from serrate.layouts.move import on_one_nplike
from serrate.operations.registration import operation

_ROWS_DIFFER = Failure(
    ValueError,
    "cannot stack an array of {} rows with one of {}",
    "Apply the same selection to both, or use sr.concatenate.",
)


@operation
def stack(arrays: Iterable[ArrayLike], axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis. At ``axis=0``, lazy ones pass through one task.

    >>> x = sr.Array([[1, 2], [], [3]])
    >>> sr.stack([x, 10 * x], axis=-1)
    <Array [[[1, 10], [2, 20]], [], [[3, 30]]] type='3 * var * 2 * int64'>
    """
    operands = [as_operand(array) for array in arrays]
    shapes = {(x.type.ndim - is_item, x.type.shape) for x, is_item in operands}
    ndims = {ndim for ndim, _ in shapes}
    sizes = zip(*(shape for _, shape in shapes), strict=False)
    if len(ndims) != 1 or any(len(set(each) - {None}) > 1 for each in sizes):
        raise ValueError("stack needs arrays of one shape\nPass at least one, and broadcast them.")
    axis = normalize_axis_index(axis, ndims.pop() + 1)
    layouts = on_one_nplike([layout for layout, _ in operands])
    if all(is_item for _, is_item in operands):
        return Array(concatenate_rows(layouts))
    layouts = align_rows(layouts, _ROWS_DIFFER, stretch=False)
    if axis == 0:
        return Array(concatenate_rows([as_one_list(layout) for layout in layouts]))
    nested = [apply_to_items(x, axis - 1, lambda y: Regular(y, 1, y.length)) for x in layouts]
    return Array(concatenate_lists(nested, axis))
