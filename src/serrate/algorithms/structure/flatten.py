"""Removing list levels and missing values."""

from __future__ import annotations

from collections.abc import Iterator

from serrate.algorithms.broadcast.broadcast import is_list, or_absent
from serrate.algorithms.broadcast.descend import (
    Present,
    as_ragged,
    beneath,
    descend,
    map_children,
    resolve_axis,
)
from serrate.algorithms.merge import union_of
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Regular,
    Union,
    masked,
    unmask,
)
from serrate.layouts.segments import Segments
from serrate.layouts.types import RecordType, Type, UnknownType


def filter_items(layout: Layout, keep: Buffer) -> Layout:
    """Return the items that a mask keeps."""
    return layout.take(layout.xp.positions(keep))


def drop_missing(layout: Layout) -> Layout:
    """Return the items that are not themselves missing."""
    return filter_items(layout.content, layout.valid) if isinstance(layout, Option) else layout


def without_options(layout: Layout, purpose: str, present: Present = None) -> Layout:
    """Return numbers or lists of them with a type that allows no None, and a check that none is.

    Most tools write every column as nullable, so a function that has no use for None must refuse
    it by value, and not by type.
    """
    xp = layout.xp
    if isinstance(layout, Option):
        failure = Failure(
            ValueError,
            f"{purpose} cannot have missing values",
            "Remove them with sr.drop_none, or replace them with sr.fill_none.",
        )
        start = xp.check(0, or_absent(xp, layout.valid, present), failure)
        layout = layout.content.slice(start, layout.length)
    if not (isinstance(layout, Lists) and is_list(layout)):
        return layout
    lists = layout.packed()
    inner = without_options(lists.content, purpose, beneath(lists.segments, present))
    return lists.with_content(inner)


def drop_missing_inside(lists: Lists, _: Present = None) -> Layout:
    """Return lists without their missing items."""
    packed = lists.packed()
    if not isinstance(packed.content, Option):
        return lists
    segments, kept = packed.segments.filter(packed.content.valid)
    return List(segments, packed.content.content.take(kept), lists.parameters)


def drop_missing_in_all_lists(layout: Layout) -> Layout:
    """Return a layout in which no list, at any depth, has a missing item."""
    if isinstance(layout, Lists):
        layout = drop_missing_inside(layout)
    return map_children(layout, drop_missing_in_all_lists)


def plain_lists(layout: Layout) -> Lists:
    """Return a layout's items as packed lists, with no option or union around them.

    A missing list becomes an empty one, and a union of lists becomes lists of a union.
    """
    valid, content = unmask(layout)
    if isinstance(content, Union):
        content = _lists_of_union(content)
    if not isinstance(content, Lists):
        raise ValueError(
            f"cannot take the lists out of records of type {content.type}\nSelect a field first."
        )
    if valid is None:
        return content.packed()
    return List(content.segments.only(valid), content.content, content.parameters).packed()


def _lists_of_union(union: Union) -> Lists:
    xp, variants = union.xp, [plain_lists(content) for content in union.contents]
    counts = variants[0].counts
    for tag, lists in enumerate(variants[1:], start=1):
        counts = xp.where(union.holds(tag), lists.counts, counts)
    segments = Segments(xp, counts)
    items = [x.content.take(Segments(xp, counts, x.segments.starts).positions) for x in variants]
    return List(segments, union_of(segments.repeat(union.tags), items))


def flatten_axis(layout: Layout, axis: int) -> Layout:
    """Return a layout with the lists along an axis joined; for the rows, without missing ones."""
    if axis == 1 and isinstance(unmask(layout)[1].type, UnknownType):
        # Rows of unknown type, as in an empty array, could well be lists.
        return drop_missing(layout)
    posaxis = resolve_axis(layout.type, axis)
    if posaxis == 0:
        return drop_missing(layout)
    if posaxis == 1:
        return plain_lists(layout).content

    for outer_axis in range(1, posaxis - 1):
        layout = descend(layout, outer_axis, as_ragged)
    return descend(layout, posaxis - 1, join_inner)


def join_inner(lists: Lists, _: Present) -> Layout:
    """Return lists of lists with the inner ones joined: ``[[[1], [2]]]`` gives ``[[1, 2]]``."""
    outer = lists.packed()
    inner = plain_lists(outer.content)
    return List.from_counts(outer.segments.reduce("sum", inner.counts), inner.content)


def flat_values(layout: Layout, keep_missing: bool = False) -> Iterator[Layout]:
    """Yield the numbers and strings, as one flat layout for each field."""
    content, has_records = unmask(layout)[1], _has_records(layout.type)
    if is_list(content):
        yield from flat_values(plain_lists(layout).content, keep_missing)
    elif layout.type.depths[1] > 1 and not has_records:
        yield from flat_values(_values_by_item(layout), keep_missing)
    elif not has_records:
        yield layout if keep_missing else drop_missing(layout)
    elif isinstance(layout, Record):
        if not layout.fields:
            yield Leaf.of_unknown(layout.xp, 0)
        for name in layout.fields:
            yield from flat_values(layout.field(name), keep_missing)
    elif isinstance(layout, Union):
        for tag, variant in enumerate(layout.contents):
            yield from flat_values(filter_items(variant, layout.holds(tag)), keep_missing)
    else:
        yield from flat_values(drop_missing(layout), keep_missing)


def _has_records(type: Type) -> bool:
    return isinstance(type, RecordType) or any(map(_has_records, type.children))


def _values_by_item(layout: Layout) -> Lists:
    """Return a flat list of each item's values, so that variants of any depth keep their order."""
    valid, content = unmask(layout)
    if layout.type.depths[1] == 1:
        return Regular(layout, 1, layout.length)
    if isinstance(content, Union):
        variants = [_values_by_item(masked(valid, variant)) for variant in content.contents]
        return plain_lists(Union(content.tags, variants))
    outer = plain_lists(layout)
    inner = _values_by_item(outer.content)
    return List.from_counts(outer.segments.reduce("sum", inner.counts), inner.content)
