"""Reading and setting a field, with what the records' behaviour adds to either."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from serrate.algorithms.structure.fields import get_field, name_records, set_field
from serrate.array.behaviors import find_attribute
from serrate.array.operands import ArrayLike, HoldsLayout, to_operands
from serrate.layouts.layout import Layout, Record, unmask
from serrate.layouts.links import anchored, link_of, linked, with_original_index


def read_field(array: HoldsLayout, name: str) -> Layout:
    """Return a field, linked to the array's rows if their behaviour asks for that."""
    field = get_field(array._layout, name)
    if not _links_fields(array._layout):
        return field
    return linked(field, name, array, link_of(array._layout))


def anchor_references(events: Any) -> None:
    """Make cross-references lead into this very array, from whatever events are made from it.

    That is coffea's rule: correcting the jets of a selection does not change its ``matched_jet``.
    """
    if isinstance(rows := events._layout, Record) and _links_fields(rows):
        events._hold(anchored(rows, events), False, events._attrs)


def release_references(events: Any) -> None:
    """Undo `anchor_references`, whose cycle would keep the columns in memory."""
    if isinstance(rows := events._layout, Record):
        events._hold(rows.with_link(None), False, events._attrs)


def with_assigned(array: Any, path: Sequence[str], value: ArrayLike) -> Layout:
    """Return an array's layout with a value as the field at a path."""
    name, *deeper = path
    if deeper:
        inner = array._of(read_field(array, name), array._is_item)
        value = array._of(with_assigned(inner, deeper, value))
    prepare = find_attribute(array._layout.type.record_name, "__before_assignment__")
    if prepare is not None and not deeper:
        array = prepare(array, name)
    (layout, field), _ = to_operands([array._layout, value])
    if _links_fields(layout):
        field = with_original_index(field, name)
    return set_field(layout, [name], field)


def still_linking(some_fields: Layout, rows: Layout) -> Layout:
    """Return some of the rows' fields, with the rows' name if that is what links them."""
    return name_records(some_fields, rows.type.record_name) if _links_fields(rows) else some_fields


def _links_fields(layout: Layout) -> bool:
    is_rows = isinstance(unmask(layout)[1], Record)
    return is_rows and bool(find_attribute(layout.type.record_name, "__links_fields__"))
