"""`sr.with_name`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.fields import map_records
from serrate.layouts.layout import Layout, Record
from serrate.operations._records import record_parameters
from serrate.operations.registration import operation


@operation
def with_name(array: ArrayLike, name: str | None) -> Any:
    """Return an array whose outermost records have a name, and so that name's behaviour.

    >>> print(sr.with_name(sr.Array([{"x": 1}]), "Point").type)
    1 * Point[x: int64]
    """

    def named(record: Record) -> Layout:
        others = {key: value for key, value in record.parameters.items() if key != "__record__"}
        return record.with_parameters(record_parameters(others, name))

    layout, is_item = as_operand(array)
    return wrap(map_records(layout, named), is_item)
