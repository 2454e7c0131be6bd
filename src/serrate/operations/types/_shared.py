"""What the functions that merge records have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from serrate.algorithms.broadcast.descend import apply_to_items, map_children, resolve_axis
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Lists, Record, Union
from serrate.layouts.types import OptionType, UnknownType


def merge_at_axis(array: ArrayLike, axis: int, merge: Callable[[Layout], Layout | None]) -> Array:
    """Replace the items along an axis, or the outermost parts of them that ``merge`` accepts."""
    layout = to_layout(array)
    if resolve_axis(layout.type, axis) < 0:
        raise TypeError(
            f"axis={axis} means different dimensions in fields of different depth\n"
            "Count the axis from the rows, which are axis=0."
        )

    def visit(items: Layout) -> Layout:
        return items if isinstance(items, Lists) else merge(items) or map_children(items, visit)

    return Array(apply_to_items(layout, axis, visit))


def record_variants(layout: Layout) -> list[Record]:
    """Return the variants of a union that has only records; else nothing."""
    variants = layout.contents if isinstance(layout, Union) else ()
    records = [variant for variant in variants if isinstance(variant, Record)]
    return records if len(records) == len(variants) else []


def all_fields(records: Iterable[Record]) -> list[str]:
    """Return the fields that any of some records has, in order of first appearance."""
    return list(dict.fromkeys(name for record in records for name in record.fields))


def field_or_missing(record: Record, name: str) -> Layout:
    """Return a field; or if there is none, missing values of no known type."""
    if name in record:
        return record.field(name)
    return blank(record.xp, OptionType(UnknownType()), record.length)
