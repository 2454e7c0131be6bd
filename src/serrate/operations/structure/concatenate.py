"""`sr.concatenate`."""

from __future__ import annotations

from collections.abc import Iterable

from serrate.algorithms.broadcast.descend import resolve_axis
from serrate.algorithms.structure.concatenate import concatenate_lists, concatenate_rows
from serrate.algorithms.structure.flatten import flatten_axis
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand, to_layout
from serrate.layouts.layout import with_shape
from serrate.layouts.move import on_one_nplike
from serrate.operations.registration import operation


@operation
def concatenate(arrays: Iterable[ArrayLike], axis: int = 0, *, mergebool: bool = True) -> Array:
    """Join arrays along an axis. Items of unlike types make a union.

    Along an inner axis, a single value is a list of one item, and a missing list is empty.
    With ``mergebool``, booleans beside numbers become numbers.

    >>> sr.concatenate([sr.Array([[1, 2], []]), sr.Array([[3], [4]])], axis=1).to_list()
    [[1, 2, 3], [4]]
    """
    if isinstance(arrays, HoldsLayout):
        # The arrays to join are this array's rows. Along their first axis, no values are needed.
        rows = to_layout(arrays)
        if axis in (0, 1 - rows.type.ndim, -rows.type.ndim):
            return Array(flatten_axis(rows, 1))
    operands = [as_operand(array) for array in arrays]
    types = [layout.type for layout, is_item in operands if not is_item]
    if not types:
        raise ValueError("there are no arrays to concatenate\nPass at least one.")
    posaxis = resolve_axis(max(types, key=lambda each: each.depths), axis)
    if posaxis < 0 or any(each.depths[0] <= posaxis for each in types):
        raise ValueError(
            f"the arrays are not all deep enough to concatenate at axis={axis}\n"
            "Give them the same depth, for instance with array[:, np.newaxis]."
        )
    nested = [with_shape(x, (1,) * (posaxis + 1)) if is_item else x for x, is_item in operands]
    layouts = on_one_nplike(nested)
    if posaxis == 0:
        return Array(concatenate_rows(layouts, mergebool))
    return Array(concatenate_lists(layouts, posaxis, mergebool))
