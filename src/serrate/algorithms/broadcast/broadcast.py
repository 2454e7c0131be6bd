"""Broadcasting: giving several layouts the same nesting, by Awkward's rules.

To add ``[[1, 2], [], [3]]`` and ``[10, 20, 30]``, `broadcast` walks down both at once. The first
holds lists and the second does not, so each number is repeated for the items of its list. The
caller's *action* then sees the flat ``[1, 2, 3]`` and ``[10, 10, 30]``, and its result is wrapped
in the same lists again: ``[[11, 12], [], [33]]``.

The action is offered every level, and returns None to go deeper. On the way down, lists are checked
to have equal lengths, masks are combined, and each variant of a union and each field of a record is
visited in turn. `serrate.algorithms.broadcast.descend` explains ``present``.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from serrate.algorithms.broadcast.descend import Present, beneath
from serrate.algorithms.merge import common_parameters, union_of
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import as_one_list
from serrate.backends.nplike import NumpyLike, Value
from serrate.ir.failure import Failure
from serrate.layouts.layout import (
    Layout,
    Lists,
    Option,
    Record,
    Regular,
    Union,
    both,
    lists_of,
    with_shape,
)
from serrate.layouts.segments import Segments
from serrate.layouts.types import Parameters
from serrate.layouts.unseen import unseen_of

LISTS_DIFFER = Failure(
    ValueError,
    "cannot broadcast a list of {} items with one of {}",
    "Apply the same selection to both arrays, or pair their items with sr.cartesian.",
)

Action: TypeAlias = Callable[[Sequence[Layout], int, Present], Sequence[Layout] | None]
"""Given layouts of one length and their axis, returns results of that length, or None to go on."""


Rule: TypeAlias = Callable[[Sequence[Parameters], Parameters], Parameters]
"""Gives a result's list parameters, from those of all the operands and those of its own operand."""

PARAMETER_RULES: dict[str, Rule] = {
    "intersect": lambda every, own: common_parameters(every),
    "all_or_nothing": lambda every, own: every[0] if every.count(every[0]) == len(every) else {},
    "one_to_one": lambda every, own: own,
    "none": lambda every, own: {},
}


def is_list(layout: Layout) -> bool:
    """Return whether a layout's items are lists, and not strings."""
    return isinstance(layout, Lists) and not layout.is_string


def or_absent(xp: NumpyLike, condition: Value, present: Present) -> Value:
    """Return a check's condition, made to hold for the items that are not there."""
    return condition if present is None else xp.logical_or(condition, xp.logical_not(present))


def match_lists(
    every: Sequence[Lists], present: Present, failure: Failure = LISTS_DIFFER
) -> tuple[Segments, list[Layout]]:
    """Check that several layouts' lists have the same lengths, wherever they are present.

    Return the packed segments that they now share, and each layout's items in that order.
    """
    first, xp = every[0], every[0].xp
    counts = first.counts
    for other in every[1:]:
        if not xp.same(other.counts, first.counts):
            equal = or_absent(xp, xp.equal(first.counts, other.counts), present)
            counts = xp.check(counts, equal, failure, first.counts, other.counts)
    if present is None or all(xp.same(lists.counts, counts) for lists in every):
        segments = first.segments.packed if xp.same(counts, first.counts) else Segments(xp, counts)
        return segments, [lists.packed().content.fitted(segments.total) for lists in every]
    # Lists that are not there may still differ, so they are emptied.
    segments = Segments(xp, xp.where(present, counts, 0))
    return segments, [
        lists.content.take(Segments(xp, segments.counts, lists.segments.starts).positions)
        for lists in every
    ]


def broadcast(
    layouts: Sequence[Layout],
    action: Action,
    *,
    right: bool = True,
    left: bool = True,
    rule: str = "intersect",
) -> Sequence[Layout]:
    """Descend through layouts together until an action gives results, and nest those.

    With ``right``, wholly regular arrays line up by their last axes, as in NumPy. Otherwise they
    line up by their rows, and with ``left`` a single value stretches over a list.
    """
    if right and len(layouts) > 1:
        layouts = _line_up_last_axes(layouts)
    return _Broadcaster(action, right, left, PARAMETER_RULES[rule]).visit(
        align_rows(layouts), 0, None
    )


def _line_up_last_axes(layouts: Sequence[Layout]) -> Sequence[Layout]:
    """If all layouts are regular, add leading axes of size 1 to the shallower, as NumPy does."""
    deepest = _deepest_if_regular(layouts)
    lined_up = []
    for layout in layouts:
        missing = len(deepest) - len(layout.type.shape)
        if missing > 0:
            layout = with_shape(_as_one_row(layout, deepest[missing - 1]), (1,) * missing)
        lined_up.append(layout)
    return lined_up


def _as_one_row(layout: Layout, expected: int | None) -> Layout:
    """Return one row that holds all of a layout's rows as a list.

    A lazy array's length is unknown, so it is checked to be the size ``expected`` of the axis that
    it meets. If that size is 1, the other operand stretches, and any length will do.
    """
    xp, lists = layout.xp, as_one_list(layout)
    if lists.size is not None or expected in (None, 1):
        return lists
    _, rows = align_rows([Record(xp, {}, expected), lists.content])
    return Regular(rows, expected, 1)


def _with_equal_regular_depth(layouts: Sequence[Layout]) -> Sequence[Layout]:
    deepest = len(_deepest_if_regular(layouts))
    return [Regular(x, 1, x.length) if len(x.type.shape) < deepest else x for x in layouts]


def _deepest_if_regular(layouts: Sequence[Layout]) -> tuple[int | None, ...]:
    shapes = [layout.type.shape for layout in layouts]
    return () if any(None in shape for shape in shapes) else max(shapes, key=len)


@dataclass(frozen=True)
class _Broadcaster:
    """The recursion of `broadcast`, with a method for each kind of layout that it goes through."""

    action: Action
    right: bool
    left: bool
    rule: Rule

    def visit(self, layouts: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout]:
        if self.right and len(layouts) > 1 and any(isinstance(x, Regular) for x in layouts):
            layouts = _with_equal_regular_depth(layouts)
        results = self.action(layouts, axis, present)
        if results is not None:
            return results
        if any(isinstance(layout, Option) for layout in layouts):
            return self._options(layouts, axis, present)
        if any(isinstance(layout, Union) for layout in layouts):
            return self._union(layouts, axis, present)
        if any(is_list(layout) for layout in layouts):
            return self._lists(layouts, axis, present)
        return self._records(layouts, axis, present)

    def _options(self, layouts: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout]:
        xp, options = layouts[0].xp, [x for x in layouts if isinstance(x, Option)]
        valid = functools.reduce(xp.logical_and, [option.valid for option in options])
        parameters = common_parameters([option.parameters for option in options])
        contents = [x.content if isinstance(x, Option) else x for x in layouts]
        results = self.visit(contents, axis, both(xp, present, valid))
        return [Option(valid, result, parameters) for result in results]

    def _union(self, layouts: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout]:
        at, union = next((k, x) for k, x in enumerate(layouts) if isinstance(x, Union))
        xp = union.xp
        by_tag = [
            self.visit(
                [*layouts[:at], variant, *layouts[at + 1 :]],
                axis,
                both(xp, present, union.holds(tag)),
            )
            for tag, variant in enumerate(union.contents)
        ]
        return [union_of(union.tags, results) for results in zip(*by_tag, strict=True)]

    def _lists(self, layouts: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout]:
        if not self.left and not all(map(is_list, layouts)):
            raise ValueError(
                "cannot broadcast arrays of different depth with left_broadcast=False\n"
                "Give them the same depth, or allow left-broadcasting."
            )
        every = [x for x in layouts if isinstance(x, Lists) and not x.is_string]
        sizes = {lists.size for lists in every} - {1} or {1}
        if len(sizes - {None}) > 1:
            raise LISTS_DIFFER.error(sorted(size for size in sizes if size is not None))
        size = None if None in sizes else sizes.pop()

        full = [lists for lists in every if lists.size != 1 or size == 1]
        if size is None:
            full.sort(key=lambda lists: lists.size is not None)
            segments, items = match_lists(full, present)
        else:
            segments, items = full[0].segments, [lists.content for lists in full]
        matched = dict(zip(map(id, full), items, strict=True))

        def content(layout: Layout) -> Layout:
            if id(layout) in matched:
                return matched[id(layout)]
            single = layout.content if isinstance(layout, Regular) and is_list(layout) else layout
            return single.take(segments.parents)

        results = self.visit([content(x) for x in layouts], axis + 1, beneath(segments, present))
        met = [lists.parameters for lists in every]
        owners = itertools.cycle([x.parameters if is_list(x) else {} for x in layouts])
        return [
            lists_of(segments, result, size, self.rule(met, next(owners))) for result in results
        ]

    def _records(self, layouts: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout]:
        records = [layout for layout in layouts if isinstance(layout, Record)]
        if not records:
            raise AssertionError("the action of a broadcast must stop at single values")
        first = records[0]
        for other in records[1:]:
            if set(other.fields) != set(first.fields):
                raise ValueError(
                    f"cannot broadcast records with fields {list(first.fields)} and "
                    f"{list(other.fields)}\nSelect the same fields from both."
                )
        by_field = {
            name: self.visit(
                [x.field(name) if isinstance(x, Record) else x for x in layouts], axis, present
            )
            for name in first.fields
        }
        parameters = common_parameters([record.parameters for record in records])
        is_tuple = all(record.is_tuple for record in records)
        count = max(map(len, by_field.values()), default=len(layouts))
        unseen = unseen_of(records)
        return [
            Record(
                first.xp, {n: x[k] for n, x in by_field.items()}, first.length, parameters, is_tuple
            ).with_unseen(unseen)
            for k in range(count)
        ]
