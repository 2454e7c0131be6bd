"""Writing by position. The result has new buffers, so whatever shares the old ones is unchanged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.structure.flatten import without_options
from serrate.algorithms.structure.rectangular import innermost, with_values
from serrate.array.operands import as_operand
from serrate.array.value_requests import asking, remedy_for
from serrate.backends.nplike import MISSING
from serrate.backends.tracer import TYPETRACER
from serrate.layouts.layout import Layout, Leaf, masked, unmask
from serrate.layouts.move import move, undeferred

_INSTEAD = "Build a new array with sr.where(mask, new, array), or with sr.place."
_WIDTH = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def assigned(layout: Layout, select: Callable[[Layout], Any], value: Any) -> Layout:
    """Return a layout with a value written at an index.

    ``select`` applies the index. It is given the layout with each number replaced by its position
    in the buffer, so what it returns are the positions to write.
    """
    layout = _eager(layout, "write into a lazy array by position")
    xp, (valid, numbers) = layout.xp, unmask(innermost(layout))
    if not isinstance(numbers, Leaf):
        raise TypeError(f"cannot write by position into items of type {numbers.type}\n{_INSTEAD}")
    places, _ = as_operand(select(with_values(layout, Leaf(xp, xp.arange(numbers.length)))))
    places = move(_eager(places, "write by a lazy index"), xp)
    if type(value) is int and numbers.dtype.kind in "iufc":
        value = np.asarray(value, numbers.dtype)
    values = move(_eager(as_operand(value)[0], "write a lazy value by position"), xp)
    values = without_options(values, "what is written by position")

    def at_values(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        return None if any(is_list(unmask(x)[1]) for x in inner) else inner

    selected, given = map(innermost, broadcast([places, values], at_values))
    is_place, index = unmask(selected)
    if not (isinstance(index, Leaf) and isinstance(given, Leaf) and _fits(given, numbers)):
        raise TypeError(
            f"cannot write {given.type} into {numbers.type} at places of type {index.type}\n"
            + _INSTEAD
        )
    if index.length != innermost(places).length:
        raise ValueError(
            f"cannot write {given.length} values into {innermost(places).length} places\n"
            "Pass one value, or values of the shape that the index selects."
        )
    # Where the index is None, nothing is written.
    at = index.data if is_place is None else xp.where(is_place, index.data, MISSING)
    data = xp.scatter(numbers.data, at, xp.astype(given.data, numbers.dtype))
    if valid is not None:
        valid = xp.scatter(valid, at, xp.full(index.length, True))
    return with_values(layout, masked(valid, Leaf(xp, data, numbers.parameters, numbers.unknown)))


def _fits(given: Leaf, numbers: Leaf) -> bool:
    kinds = given.dtype.kind, numbers.dtype.kind
    return (
        given.unknown or kinds[0] == kinds[1] or _WIDTH.get(kinds[0], 4) <= _WIDTH.get(kinds[1], -1)
    )


def _eager(layout: Layout, action: str) -> Layout:
    request = "write into an array by position", "sr.where or sr.place"
    if layout.xp is TYPETRACER:
        raise TypeError(f"cannot {action}\n{remedy_for(*request, _INSTEAD)}")
    with asking(*request):
        return undeferred(layout)
