"""`sr.nan_to_none`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import map_values
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout, Leaf, Option
from serrate.operations.registration import operation


@operation
def nan_to_none(array: ArrayLike) -> Array:
    """Replace each NaN with None.

    >>> sr.nan_to_none(sr.Array([[1.5, np.nan], []])).to_list()
    [[1.5, None], []]
    """

    def hide(values: Layout) -> Layout:
        if not isinstance(values, Leaf) or values.unknown or values.dtype.kind != "f":
            return values
        return Option(values.xp.equal(values.data, values.data), values)

    layout, is_item = as_operand(array)
    return wrap(map_values(layout, hide), is_item)
