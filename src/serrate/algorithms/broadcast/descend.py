"""Walking down one layout to an axis, changing what is there, and rebuilding the levels above.

Most operations with an ``axis`` only say what to do to one level of lists, and leave the rest to
`descend`. This gives the length of each innermost list, whatever lies above them::

    descend(layout, -1, lambda lists, present: Leaf(lists.xp, lists.counts))

Options and unions keep their contents at full length, so some items are placeholders: those under a
missing value, or in a variant that was not chosen. On the way down, the mask ``present`` marks the
real items, and None means that all are real. Checks must ignore the others.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TypeAlias

from numpy.exceptions import AxisError

from serrate.algorithms.merge import map_variants
from serrate.algorithms.rows.gather import as_one_list, only_list
from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Union, both
from serrate.layouts.segments import Segments
from serrate.layouts.types import Type

Present: TypeAlias = Buffer | None
Action: TypeAlias = Callable[[Lists, Present], Layout]
"""Returns one item for each of the lists."""


def resolve_axis(type: Type, axis: int) -> int:
    """Return an axis counted from the rows. It stays negative if fields differ in depth."""
    axis = operator.index(axis)
    shallowest, deepest = type.depths
    if not -shallowest <= axis < shallowest:
        raise AxisError(
            f"axis={axis} exceeds the depth of an array of {_brief(type)}\n"
            f"Use an axis from {-shallowest} to {shallowest - 1}"
            + (", or select a deeper field first." if deepest > shallowest else ".")
        )
    return axis + shallowest if axis < 0 and shallowest == deepest else axis


def _brief(type: Type) -> str:
    text = str(type)
    return text if len(text) <= 80 else text[:77] + "..."


def beneath(segments: Segments, present: Present) -> Present:
    """Return which items are present, given which of their lists are."""
    return None if present is None else segments.repeat(present)


def through(layout: Layout, present: Present, visit: Callable[[Layout, Present], Layout]) -> Layout:
    """Apply ``visit`` to what an option, a record or a union holds."""
    if isinstance(layout, Option):
        return layout.with_content(visit(layout.content, both(layout.xp, present, layout.valid)))
    if isinstance(layout, Union):
        return map_variants(layout, present, visit)
    assert isinstance(layout, Record)
    return layout.map(lambda field: visit(field, present))


def descend(layout: Layout, axis: int, action: Action, present: Present = None) -> Layout:
    """Apply an action to the lists whose items lie along an axis, which is not the row axis."""
    axis = resolve_axis(layout.type, axis)
    if axis == 0:
        raise AxisError(
            "a negative axis means different dimensions in fields of different depth\n"
            "Select one field first, or count the axis from the rows."
        )
    if not isinstance(layout, Lists):
        return through(layout, present, lambda inner, mask: descend(inner, axis, action, mask))
    if axis == 1:
        return action(layout, present)
    lists = layout.packed()
    deeper = axis - 1 if axis > 0 else axis
    return lists.with_content(
        descend(lists.content, deeper, action, beneath(lists.segments, present))
    )


def apply_at_axis(layout: Layout, axis: int, action: Action) -> Layout:
    """Apply an action that turns lists into lists. Along the rows, it runs in one task."""
    if resolve_axis(layout.type, axis) == 0:
        return only_list(action(as_one_list(layout), None))
    return descend(layout, axis, action)


def apply_to_items(layout: Layout, axis: int, change: Callable[[Layout], Layout]) -> Layout:
    """Apply a function of single items to those that lie along an axis."""
    posaxis = resolve_axis(layout.type, axis)
    if posaxis == 0:
        return change(layout)
    if posaxis < 0:
        # Fields differ in depth, and each has its own axis of that number.
        return map_variants_or_children(layout, lambda inner: apply_to_items(inner, axis, change))

    def change_content(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        return packed.with_content(change(packed.content))

    return descend(layout, axis, change_content)


def map_children(layout: Layout, change: Callable[[Layout], Layout]) -> Layout:
    """Return a layout with what it directly holds changed. Leaves and strings hold nothing."""
    if isinstance(layout, Option | Record | Union):
        return through(layout, None, lambda inner, _: change(inner))
    if isinstance(layout, Lists) and not layout.is_string:
        lists = layout.packed()
        return lists.with_content(change(lists.content))
    return layout


def map_variants_or_children(layout: Layout, change: Callable[[Layout], Layout]) -> Layout:
    """Like `map_children`, but a union that may be missing gives each of its variants the mask."""
    if isinstance(layout, Option) and isinstance(layout.content, Union):
        valid = layout.valid
        return map_variants(layout.content, None, lambda variant, _: change(Option(valid, variant)))
    return map_children(layout, change)


def map_values(layout: Layout, change: Callable[[Layout], Layout]) -> Layout:
    """Return a layout with each of its leaves and strings changed."""
    if isinstance(layout, Leaf) or layout.is_string:
        return change(layout)
    return map_children(layout, lambda inner: map_values(inner, change))


def without_regular(layout: Layout) -> Layout:
    """Return a layout whose regular lists have become lists of any length."""
    layout = map_children(layout, without_regular)
    return as_ragged(layout) if isinstance(layout, Lists) and not layout.is_string else layout


def as_ragged(lists: Lists, _: Present = None) -> List:
    """Return lists with a type that allows any length."""
    packed = lists.packed()
    segments = Segments(lists.xp, lists.counts) if lists.segments.same_size else packed.segments
    return List(segments, packed.content, lists.parameters)
