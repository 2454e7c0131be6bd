"""`sr.without_field`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.structure.fields import remove_field
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.array.subscript import field_path
from serrate.operations.registration import operation


@operation
def without_field(array: ArrayLike, where: str | Sequence[str]) -> Array:
    """Return an array without a field, given by name or by a path into nested records.

    >>> sr.without_field(sr.Array([{"x": 1, "y": 2}]), "y").to_list()
    [{'x': 1}]
    """
    layout, is_item = as_operand(array)
    return wrap(remove_field(layout, field_path(where)), is_item)
