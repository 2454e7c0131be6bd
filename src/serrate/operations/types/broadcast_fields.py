"""`sr.broadcast_fields`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.structure.fields import map_records
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.layouts.layout import Layout, Lists, Option, Record, Union
from serrate.layouts.types import UnknownType
from serrate.operations.registration import operation
from serrate.operations.types._shared import all_fields, field_or_missing


@operation
def broadcast_fields(*arrays: ArrayLike) -> list[Array]:
    """Return arrays whose records, at every level, all have the same fields. New ones are missing.

    The arrays need not have the same lengths. Concatenating the results makes no union.

    >>> first, second = sr.broadcast_fields(sr.Array([{"x": 1}]), sr.Array([{"y": 2}]))
    >>> first.to_list(), second.to_list()
    ([{'x': 1, 'y': None}], [{'x': None, 'y': 2}])
    """
    operands = [as_operand(array) for array in arrays]
    peers = [layout for layout, _ in operands]
    return [wrap(_widened(layout, peers), is_item) for layout, is_item in operands]


def _widened(layout: Layout, peers: Sequence[Layout]) -> Layout:
    """Return a layout with every field that any of ``peers`` has. It is one of them itself."""
    cores = [core for core in map(_core, peers) if not isinstance(core.type, UnknownType)]
    records = [core for core in cores if isinstance(core, Record)]
    if not records:
        return layout
    if len(records) < len(cores):
        # Awkward raises this type of error here.
        raise AssertionError(
            "some of the arrays have records where others have plain values\n"
            "Make records of those with sr.zip."
        )

    def widen(record: Record) -> Layout:
        fields = {
            name: _widened(
                field_or_missing(record, name), [x.field(name) for x in records if name in x]
            )
            for name in all_fields(records)
        }
        is_tuple = all(each.is_tuple for each in records)
        widened = Record(record.xp, fields, record.length, record.parameters, is_tuple)
        return widened.with_unseen(record.unseen)

    return map_records(layout, widen)


def _core(layout: Layout) -> Layout:
    """Return what lies inside all the lists and options."""
    while isinstance(layout, Lists | Option):
        layout = layout.content
    if isinstance(layout, Union):
        raise TypeError(
            f"cannot broadcast the fields of {layout.type}\nUse sr.merge_union_of_records first."
        )
    return layout
