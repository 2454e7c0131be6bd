"""`sr.where`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from serrate.algorithms.broadcast.broadcast import Action, broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.indexing.nonzero import true_positions
from serrate.algorithms.merge import as_mask, choose
from serrate.algorithms.structure.rectangular import line_up, still_rectangular
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, to_layout, to_operands
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Regular,
    both,
    masked,
    unmask,
)
from serrate.layouts.segments import Segments
from serrate.operations.elementwise._numbers import combine_same_nesting
from serrate.operations.registration import operation

_BOX = {"__record__": "serrate.box"}


@overload
def where(
    condition: ArrayLike, x: ArrayLike, y: ArrayLike, /, *, mergebool: bool = True, **common: Any
) -> Array: ...
@overload
def where(condition: ArrayLike, **common: Any) -> tuple[Array, ...]: ...
@implements(np.where)
@operation
def where(
    condition: ArrayLike, *choices: ArrayLike, mergebool: bool = True
) -> Array | tuple[Array, ...]:
    """Return the first choice where the condition is true, and the second elsewhere.

    A Python number counts as int64 or float64. With no choices, return the positions at which
    the condition is true: an array for each axis.

    >>> values = sr.Array([[1, 5], [7]])
    >>> sr.where(values > 4, values, 0).to_list()
    [[0, 5], [7]]
    """
    if not choices:
        return tuple(map(Array, true_positions(to_layout(condition))))
    if len(choices) != 2:
        raise TypeError(f"where got {len(choices)} choices\nPass two, or none.")

    def at_condition(
        inner: Sequence[Layout], axis: int, present: Present
    ) -> Sequence[Layout] | None:
        flags = as_mask(inner[0])
        if flags is None:
            if inner[0].is_string or isinstance(inner[0], Record):
                raise TypeError(f"the condition holds {inner[0].type}\nUse a comparison.")
            lists = unmask(inner[0])[1]
            if is_list(lists) and any(_can_move_inside(x, lists) for x in inner[1:]):
                return _past_missing(inner[0], inner[1:], present, at_condition)
            return None
        valid, truth = flags
        return [masked(valid, choose(truth, _unboxed(inner[1]), _unboxed(inner[2]), mergebool))]

    def at_leaves(first: Leaf, operands: Sequence[Any], _: Present) -> Layout:
        flags, chosen, other = [x if isinstance(x, Leaf) else _spread(x, first) for x in operands]
        return choose(first.xp.astype(flags.data, BOOL), chosen, other, mergebool)

    # None in the choice that is not taken must not make the result None.
    is_total = not any(isinstance(x, Array) and _may_be_missing(x._layout) for x in choices)
    if is_total and isinstance(condition, Array):  # A scalar chooses between whole rows.
        combined = combine_same_nesting([condition, *choices], at_leaves)
        if combined is not None:
            return combined
    layouts, is_item = to_operands([condition, *choices])
    (result,) = broadcast(line_up(layouts), at_condition)
    return wrap(still_rectangular(result, layouts), is_item)


def _past_missing(
    condition: Layout, choices: Sequence[Layout], present: Present, action: Action
) -> Sequence[Layout]:
    """Broadcast lists of conditions with choices that may be None, but may not be chosen.

    A broadcast would make the whole list None, so the None is first moved to the list's items.
    """
    valid, lists = unmask(condition)
    assert isinstance(lists, Lists)
    inner = [_missing_inside(choice, lists) for choice in choices]
    there = both(lists.xp, valid, present)
    (result,) = broadcast([masked(there, lists), *inner], action, right=False)
    is_option = valid is not None or any(isinstance(x, Option) for x in inner)
    return [result if is_option else unmask(result)[1]]


def _can_move_inside(choice: Layout, condition: Layout) -> bool:
    """A regular list of one condition stretches, so it cannot say how long a missing list is."""
    stretches = isinstance(condition, Regular) and condition.size == 1
    return isinstance(choice, Option) and not (
        stretches and isinstance(choice.content, List) and is_list(choice.content)
    )


def _missing_inside(choice: Layout, condition: Lists) -> Layout:
    """Return a choice that is not an option, but has None for each item of the condition."""
    valid, lists = unmask(choice)
    if valid is None or not _can_move_inside(choice, condition):
        return choice
    xp = choice.xp
    if not (isinstance(lists, Lists) and is_list(lists)):
        # A broadcast repeats records, and does not look into them.
        return Record(xp, {"value": choice}, choice.length, _BOX)
    if lists.size is None:
        counts = xp.where(valid, lists.counts, condition.counts)
        lists = List(Segments(xp, counts, lists.segments.starts), lists.content, lists.parameters)
    packed = lists.packed()
    return packed.with_content(Option(packed.segments.repeat(valid), packed.content))


def _unboxed(layout: Layout) -> Layout:
    return (
        layout.field("value")
        if isinstance(layout, Record) and layout.parameters == _BOX
        else layout
    )


def _may_be_missing(layout: Layout) -> bool:
    while isinstance(layout, Lists):
        layout = layout.content
    return isinstance(layout, Option)


def _spread(scalar: Any, like: Leaf) -> Leaf:
    typed = np.array(scalar, INDEX if type(scalar) is int else None)[()]
    return Leaf(like.xp, like.xp.full(like.length, typed))
