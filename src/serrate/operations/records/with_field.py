"""`sr.with_field`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, as_operand, to_operands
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
    path = [where] if isinstance(where, str) else where
    if not (isinstance(path, Sequence) and path and all(isinstance(name, str) for name in path)):
        raise TypeError(f"{where!r} is not a field name\nPass a string, or a sequence of them.")
    (layout, field), _ = to_operands([layout, what])
    return wrap(set_field(layout, path, field), is_item)
