"""`sr.full_like`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.broadcast.descend import map_values
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.structure.rectangular import ragged_axes
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand, to_layout, to_layouts
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation
from serrate.operations.structure._like import filled_like

_COUNTS_DIFFER = Failure(
    ValueError,
    "cannot fill {} numbers with {} values",
    "For a value for each row, use sr.broadcast_arrays(array, values)[1].",
)


@implements(np.full_like)
@operation
def full_like(
    array: ArrayLike,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    including_unknown: bool = False,
) -> Array:
    """Return the array's structure with one value everywhere, in the dtype that was there.

    ``fill_value`` may be an array. A flat one has a value for each of a ragged array's numbers, in
    order, as in Awkward. Any other is broadcast.

    >>> sr.full_like(sr.Array([[7.5, 8.5], None]), 2).to_list()
    [[2.0, 2.0], None]
    """
    if _is_array(fill_value):
        return _filled_from(array, fill_value, dtype)
    text = fill_value if isinstance(fill_value, bytes) else str(fill_value)
    return filled_like(array, fill_value, text, dtype, including_unknown)


def _is_array(value: Any) -> bool:
    if isinstance(value, HoldsLayout):
        return not as_operand(value)[1]
    return np.iterable(value) and not isinstance(value, str | bytes)


def _filled_from(array: ArrayLike, values: ArrayLike, dtype: DTypeLike | None) -> Array:
    layout, given = to_layouts([array, values])
    if given.type.ndim > layout.type.ndim:
        raise ValueError(
            f"cannot fill items of type {layout.type} with those of type {given.type}\n"
            "Pass values with no more dimensions than the array."
        )

    def cast(xp: NumpyLike, old: Buffer, new: Buffer) -> Buffer:
        return xp.astype(new, xp.dtype(old) if dtype is None else dtype)

    def in_order(numbers: Layout) -> Layout:
        numbers, new = align_rows([numbers, given], _COUNTS_DIFFER)
        return to_layout(map_numbers("full_like", [numbers, new], cast))

    if given.type.ndim == 1 and ragged_axes(layout):
        return Array(map_values(layout, in_order))
    return map_numbers("full_like", [layout, given], cast)
