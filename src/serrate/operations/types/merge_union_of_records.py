"""`sr.merge_union_of_records`."""

from __future__ import annotations

from serrate.algorithms.merge import union_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.layout import Layout, Record, Union
from serrate.layouts.unseen import unseen_of
from serrate.operations.registration import operation
from serrate.operations.types._shared import (
    all_fields,
    field_or_missing,
    merge_at_axis,
    record_variants,
)


@operation
def merge_union_of_records(array: ArrayLike, axis: int = -1) -> Array:
    """Turn a union of records into records with all their fields, missing where one had none.

    >>> mixed = sr.concatenate([sr.Array([{"x": 1}]), sr.Array([{"x": 2, "y": 3}])])
    >>> sr.merge_union_of_records(mixed).to_list()
    [{'x': 1, 'y': None}, {'x': 2, 'y': 3}]
    """

    def merge(items: Layout) -> Layout | None:
        records = record_variants(items)
        if not (records and isinstance(items, Union)):
            return None
        fields = {
            name: union_of(items.tags, [field_or_missing(record, name) for record in records])
            for name in all_fields(records)
        }
        return Record(items.xp, fields, items.length).with_unseen(unseen_of(records))

    return merge_at_axis(array, axis, merge)
