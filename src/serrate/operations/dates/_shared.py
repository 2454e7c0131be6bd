"""What the functions of times have in common."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from serrate.algorithms.broadcast.descend import Present, beneath, through
from serrate.algorithms.times.clock import Clock
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, Leaf, Lists, Option


def map_times(name: str, array: ArrayLike, change: Callable[[Leaf, Present], Layout]) -> Array:
    """Change the times of an array, at any depth. Any other value is refused."""

    def visit(layout: Layout, present: Present) -> Layout:
        xp = layout.xp
        if isinstance(layout, Leaf) and layout.unknown:
            return change(Leaf(xp, xp.zeros(layout.length, np.dtype("M8[s]"))), present)
        if isinstance(layout, Leaf) and layout.dtype.kind == "M":
            return change(layout, present)
        if isinstance(layout, Leaf) or layout.is_string:
            convert = "strings_astype" if layout.is_string else "values_astype"
            raise TypeError(
                f"cannot apply dt.{name} to items of type {layout.type}\n"
                f'Select a field of times, or convert with sr.{convert}(array, "datetime64[s]").'
            )
        if not isinstance(layout, Lists):
            return through(layout, present, visit)
        lists = layout.packed()
        return lists.with_content(visit(lists.content, beneath(lists.segments, present)))

    layout, is_item = as_operand(array)
    return wrap(visit(layout, None), is_item)


def date_part(name: str, array: ArrayLike, read: Callable[[Clock], Buffer]) -> Array:
    """Return an integer for each time, and None for NaT."""

    def part(times: Leaf, _: Present) -> Layout:
        clock = Clock(times)
        return Option(clock.is_time, Leaf(times.xp, read(clock)))

    return map_times(name, array, part)
