"""What the reducers have in common."""

from __future__ import annotations

from typing import Any

from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.axis import resolve_axis
from serrate.layouts.ndarray import with_shape
from serrate.layouts.reduce import reduce_all, reduce_lists, reduce_rows
from serrate.layouts.reducers import Reducer


def reduction(array: ArrayLike, reducer: Reducer, axis: int | None, keepdims: bool) -> Any:
    """Reduce an array along an axis, or with ``axis=None`` over all of its values."""
    layout, _ = as_operand(array)
    if axis is None:
        row = reduce_all(layout, reducer)
        return wrap(with_shape(row, (1,) * layout.type.depths[0])) if keepdims else wrap(row, True)
    if resolve_axis(layout.type, axis) == 0:
        return wrap(reduce_rows(layout, reducer), is_item=not keepdims)
    return wrap(reduce_lists(layout, reducer, axis, keepdims))
