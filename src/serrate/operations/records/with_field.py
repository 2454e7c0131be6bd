"""`sr.with_field`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, as_operand, to_operands
from serrate.array.subscript import field_path
from serrate.layouts.fields import set_field
from serrate.operations.registration import operation


@operation
def with_field(array: ArrayLike, what: ArrayLike, where: str | Sequence[str] | None = None) -> Any:
    """Return an array with a field added or replaced, broadcasting its values to the records.

    ``where`` is the field's name, a path of names into nested records, or None for the next slot
    of a tuple.

    >>> sr.with_field(sr.Array([[{"x": 1}], []]), 0.5, "y").to_list()
    [[{'x': 1, 'y': 0.5}], []]
    """
    layout, is_item = as_operand(array)
    where = str(len(layout.type.fields)) if where is None else where
    (layout, field), _ = to_operands([layout, what])
    return wrap(set_field(layout, field_path(where), field), is_item)
