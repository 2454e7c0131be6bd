"""What a user writes in square brackets, as the items of an index."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from serrate.algorithms.indexing.getitem import Item
from serrate.algorithms.indexing.list_index import At
from serrate.algorithms.indexing.positions import Span, flat_index
from serrate.array.operands import HoldsLayout, as_operand
from serrate.backends.nplike import NumpyLike, Scalar
from serrate.interop.python.to_python import to_python
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout
from serrate.layouts.move import move, on_one_nplike, to_host

_IS_NONE = Failure(TypeError, "an index or size is None", "Give it a value with sr.fill_none.")
_FARTHEST = 2**62
"""No array is this long, so a larger Python int means the same, and sums of these fit in int64."""


def parse_subscript(layout: Layout, where: Any) -> tuple[Layout, list[Item]]:
    """Return a layout and the items of an index into it, all on one nplike."""
    parts = where if isinstance(where, tuple) else (where,)
    bounds = [x for part in parts if isinstance(part, slice) for x in (part.start, part.stop)]
    others = [x._layout for x in (*parts, *bounds) if isinstance(x, HoldsLayout)]
    layout = on_one_nplike([layout, *others])[0]
    return layout, [_item(layout.xp, part) for part in parts]


def with_integer(layout: Layout, value: Any) -> tuple[Layout, Scalar]:
    """Return a layout and an integer argument, which may be lazy, on one nplike."""
    if not (isinstance(value, HoldsLayout) and value._is_item):
        return layout, operator.index(value)
    layout = on_one_nplike([layout, value._layout])[0]
    return layout, _position(layout.xp, value)


def field_path(where: Any) -> Sequence[str]:
    """Return a field's name, or a sequence of names into nested records, as a path."""
    path = (where,) if isinstance(where, str) else where
    if not (isinstance(path, tuple | list) and path and all(isinstance(x, str) for x in path)):
        raise TypeError(
            "only a field can be set or removed, by its name\n"
            "To change some of the values, build a new array with sr.where or sr.place."
        )
    return path


def _item(xp: NumpyLike, part: Any) -> Item:
    if part is None or part is Ellipsis or isinstance(part, str):
        return part
    if isinstance(part, slice):
        return _span(xp, part)
    if type(part) is int:
        return At(_position(xp, part))
    index, is_item = as_operand(part)
    if is_item:
        return At(_position(xp, part))
    if index.is_string:
        return to_python(to_host(index))
    return move(index, xp)


def _span(xp: NumpyLike, part: slice) -> Span:
    step = 1 if part.step is None else _position(xp, part.step)
    if not isinstance(step, int) or step == 0:
        raise ValueError("a slice's step must be a Python int other than zero\nChange the step.")
    ahead = _FARTHEST if step > 0 else -_FARTHEST
    start = None if part.start is None else _position(xp, part.start, if_none=-ahead)
    stop = None if part.stop is None else _position(xp, part.stop, if_none=ahead)
    return Span(start, stop, step)


def _position(xp: NumpyLike, value: Any, if_none: int | None = None) -> Scalar:
    """Return an integer. A lazy one that turns out to be None is ``if_none``, or else an error."""
    if isinstance(value, HoldsLayout) and value._is_item:
        valid, positions, is_mask = flat_index(move(value._layout, xp))
        if valid is not None and if_none is not None:
            positions = xp.where(valid, positions, if_none)
        elif valid is not None:
            positions = xp.check(positions, valid, _IS_NONE)
        if not is_mask:
            return xp.item(positions, 0)
    elif hasattr(value, "__index__") and not isinstance(value, bool):
        return max(-_FARTHEST, min(operator.index(value), _FARTHEST))
    raise TypeError(
        f"cannot index with {value!r}\n"
        "Use integers, slices, ..., None, field names, or arrays of integers or booleans."
    )
