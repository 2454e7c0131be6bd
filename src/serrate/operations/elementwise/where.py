"""`sr.where`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.merge import as_mask, choose
from serrate.algorithms.structure.rectangular import line_up, still_rectangular
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, to_layout, to_operands
from serrate.ir.functions import BOOL, INDEX
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, masked, unmask
from serrate.operations.elementwise._numbers import combine_same_nesting
from serrate.operations.registration import operation

_BOX = {"__record__": "serrate.box"}


@overload
def where(
    condition: ArrayLike, x: ArrayLike, y: ArrayLike, /, *, mergebool: bool = True, **common: Any
) -> Array: ...
@overload
def where(condition: ArrayLike, **common: Any) -> tuple[Array]: ...
@implements(np.where)
@operation
def where(
    condition: ArrayLike, *choices: ArrayLike, mergebool: bool = True
) -> Array | tuple[Array]:
    """Return the first choice where the condition is true, and the second elsewhere.

    A Python number counts as int64 or float64. With no choices, return a tuple that holds the
    positions at which a flat condition is true.

    >>> values = sr.Array([[1, 5], [7]])
    >>> sr.where(values > 4, values, 0).to_list()
    [[0, 5], [7]]
    """
    if not choices:
        return (_true_positions(to_layout(condition)),)
    if len(choices) != 2:
        raise TypeError(f"where got {len(choices)} choices\nPass two, or none.")

    def at_condition(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        flags = as_mask(inner[0])
        if flags is None:
            if inner[0].is_string or isinstance(inner[0], Record):
                raise TypeError(f"the condition holds {inner[0].type}\nUse a comparison.")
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
    flags, *others = line_up(layouts)
    others = [_boxed(x) if x.type.ndim < flags.type.ndim else x for x in others]
    (result,) = broadcast([flags, *others], at_condition)
    return wrap(still_rectangular(result, layouts), is_item)


def _boxed(layout: Layout) -> Layout:
    """Put values that may be None in records, which a broadcast repeats and does not look into."""
    if isinstance(layout, Lists | Option) and layout.type.ndim > 1:
        return layout.with_content(_boxed(layout.content))
    if isinstance(layout, Option):
        return Record(layout.xp, {"value": layout}, layout.length, _BOX)
    return layout


def _unboxed(layout: Layout) -> Layout:
    return (
        layout.field("value")
        if isinstance(layout, Record) and layout.parameters == _BOX
        else layout
    )


def _may_be_missing(layout: Layout) -> bool:
    while isinstance(layout, List):
        layout = layout.content
    return isinstance(layout, Option)


def _spread(scalar: Any, like: Leaf) -> Leaf:
    typed = np.array(scalar, INDEX if type(scalar) is int else None)[()]
    return Leaf(like.xp, like.xp.full(like.length, typed))


def _true_positions(condition: Layout) -> Array:
    valid, flags = unmask(condition)
    if not isinstance(flags, Leaf):
        raise ValueError(
            f"cannot find positions among items of type {condition.type}\n"
            "Write sr.local_index(condition)[condition]."
        )
    xp, truth = flags.xp, flags.xp.astype(flags.data, bool)
    found = xp.positions(truth if valid is None else xp.logical_and(truth, valid))
    return Array(Leaf(xp, xp.add(found, xp.before(condition.length))))
