"""`sr.with_field`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.array.array import Array, wrap
from serrate.array.field_access import with_assigned
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.array.subscript import field_path
from serrate.operations.registration import operation


@operation
def with_field(
    array: ArrayLike, what: ArrayLike, where: str | Sequence[str] | None = None
) -> Array:
    """Return an array with a field added or replaced, broadcasting its values to the records.

    ``where`` is the field's name, a path of names into nested records, or None for the next slot
    of a tuple.

    >>> sr.with_field(sr.Array([[{"x": 1}], []]), 0.5, "y").to_list()
    [[{'x': 1, 'y': 0.5}], []]
    """
    layout, is_item = as_operand(array)
    where = str(len(layout.type.fields)) if where is None else where
    is_as_given = isinstance(array, HoldsLayout) and array._is_item == is_item
    records = array if is_as_given else wrap(layout, is_item)
    result = with_assigned(records, field_path(where), what)
    return wrap(result, is_item and as_operand(what)[1])
