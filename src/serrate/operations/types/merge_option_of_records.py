"""`sr.merge_option_of_records`."""

from __future__ import annotations

from serrate.algorithms.merge import union_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.layout import Layout, Option, Record, Union
from serrate.operations.registration import operation
from serrate.operations.types._shared import merge_at_axis, record_variants


@operation
def merge_option_of_records(array: ArrayLike, axis: int = -1) -> Array:
    """Turn records that may be missing into records whose fields may be.

    >>> sr.merge_option_of_records(sr.Array([{"x": 1, "y": 2}, None])).to_list()
    [{'x': 1, 'y': 2}, {'x': None, 'y': None}]
    """

    def merge(items: Layout) -> Layout | None:
        if not isinstance(items, Option):
            return None
        content = items.content
        if isinstance(content, Record):
            return _with_missing_fields(content, items)
        records = record_variants(content)
        if not (records and isinstance(content, Union)):
            return None
        return union_of(content.tags, [_with_missing_fields(record, items) for record in records])

    return merge_at_axis(array, axis, merge)


def _with_missing_fields(record: Record, option: Option) -> Record:
    fields = {name: option.with_content(record.field(name)) for name in record.fields}
    return Record(record.xp, fields, record.length).with_unseen(record.unseen)
