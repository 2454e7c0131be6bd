"""The outermost records of a layout, and their fields."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Sequence

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.merge import union_of
from serrate.layouts.layout import Layout, Lists, Option, Record, Union
from serrate.layouts.types import Type


class FieldNotFoundError(IndexError, KeyError):
    """An array has no field of that name."""

    __str__ = IndexError.__str__


def map_records(layout: Layout, change: Callable[[Record], Layout]) -> Layout:
    """Return a layout with its outermost records changed, but not in number."""
    if isinstance(layout, Record):
        return change(layout)
    if isinstance(layout, Lists | Option):
        return layout.with_content(map_records(layout.content, change))
    if isinstance(layout, Union):
        return union_of(layout.tags, [map_records(x, change) for x in layout.contents])
    return layout


def no_such_field(type: Type, name: str, others: Iterable[str] = ()) -> str:
    """Return the message for a missing field. ``others`` are further names worth suggesting."""
    if not type.fields:
        return f"no field {name!r}: the array has no records\nIts items are of type {type}."
    by_folded = {known.casefold(): known for known in (*others, *type.fields)}
    close = [by_folded[x] for x in difflib.get_close_matches(name.casefold(), by_folded, n=4)]
    if close:
        return f"no field {name!r}\nDid you mean {' or '.join(map(repr, close))}?"
    shown = ", ".join(map(repr, type.fields[:20])) + (", ..." if len(type.fields) > 20 else "")
    return f"no field {name!r}\nThe fields are {shown}."


def _require_fields(type: Type, names: Sequence[str]) -> None:
    known = set(type.fields) if len(names) > 1 else type.fields
    for name in names:
        if name not in known:
            raise FieldNotFoundError(no_such_field(type, name))


def get_field(layout: Layout, name: str) -> Layout:
    """Return one field, in the lists and options that hold its records."""
    _require_fields(layout.type, [name])
    return map_records(layout, lambda record: record.field(name))


def select_fields(layout: Layout, names: Sequence[str]) -> Layout:
    """Return records of some of the fields. They lose their name and other parameters."""
    _require_fields(layout.type, names)
    return map_records(layout, lambda record: _selected(record, names))


def _selected(record: Record, names: Sequence[str]) -> Record:
    if not record.is_tuple:
        return record.select(names).with_parameters({})
    slots = {str(k): record.field(name) for k, name in enumerate(names)}
    return Record(record.xp, slots, record.length, is_tuple=True)


def set_field(layout: Layout, path: Sequence[str], value: Layout) -> Layout:
    """Return a layout with a value broadcast to its records, as the field at a path."""
    name, *deeper = path
    if deeper:
        value = set_field(get_field(layout, name), deeper, value)

    def attach(layouts: Sequence[Layout], *_: object) -> Sequence[Layout] | None:
        base, field = layouts
        if isinstance(base, Record):
            return [base.with_field(name, field)]
        if isinstance(base, Option | Union) or is_list(base):
            return None
        raise ValueError(
            f"cannot add the field {name!r}: the array has no records\nMake some with sr.zip."
        )

    return broadcast([layout, value], attach, right=False)[0]


def remove_field(layout: Layout, path: Sequence[str]) -> Layout:
    """Return a layout without the field at a path. A tuple's later slots move up."""
    name, *deeper = path
    _require_fields(layout.type, [name])

    def remove(record: Record) -> Layout:
        if deeper:
            return record.with_field(name, remove_field(record.field(name), deeper))
        others = [field for field in record.fields if field != name]
        return (
            _selected(record, others).with_parameters(record.parameters).with_unseen(record.unseen)
        )

    return map_records(layout, remove)


def name_records(layout: Layout, name: str | None) -> Layout:
    """Return a layout whose outermost records have a name, or none."""

    def named(record: Record) -> Layout:
        others = {key: value for key, value in record.parameters.items() if key != "__record__"}
        return record.with_parameters(others if name is None else {**others, "__record__": name})

    return map_records(layout, named)
