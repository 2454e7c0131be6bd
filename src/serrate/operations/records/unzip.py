"""`sr.unzip`."""

from __future__ import annotations

from typing import Any, overload

from serrate.algorithms.structure.fields import get_field
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@overload
def unzip(
    array: ArrayLike, *, how: type[tuple[Any, ...]] = ..., **common: Any
) -> tuple[Array, ...]: ...
@overload
def unzip(array: ArrayLike, *, how: type[dict[Any, Any]], **common: Any) -> dict[str, Array]: ...
@operation
def unzip(array: ArrayLike, *, how: type = tuple) -> Any:
    """Return an array for each field: in a tuple, or with ``how=dict`` by name.

    >>> x, y = sr.unzip(sr.Array([{"x": 1, "y": 2}, {"x": 3, "y": 4}]))
    >>> y.to_list()
    [2, 4]
    """
    if how not in (tuple, dict):
        raise ValueError(f"how is {how!r}\nPass tuple or dict.")
    layout, is_item = as_operand(array)
    fields = {name: wrap(get_field(layout, name), is_item) for name in layout.type.fields}
    if how is dict:
        return fields
    return tuple(fields.values()) or (wrap(layout, is_item),)
