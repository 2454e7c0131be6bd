"""`sr.without_parameters`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import map_children
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout
from serrate.operations.registration import operation


@operation
def without_parameters(array: ArrayLike) -> Array:
    """Return an array with no parameters at any depth: no record names, and strings as uint8.

    >>> print(sr.without_parameters(sr.with_name(sr.Array([{"x": 1}]), "Point")).type)
    1 * {x: int64}
    """

    def stripped(layout: Layout) -> Layout:
        return map_children(layout.with_parameters({}), stripped)

    layout, is_item = as_operand(array)
    return wrap(stripped(layout), is_item)
