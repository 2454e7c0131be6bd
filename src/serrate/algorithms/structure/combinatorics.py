"""Combinations and Cartesian products, built one slot at a time.

A *slot* is one field of the resulting tuples. Each item expands into the pairs that start with it,
each pair into triplets, and so on. At each level, the earlier slots are repeated by one more take.
So the program shows that a function of the first two slots depends only on the pair, and the
compiler computes it once for each pair, and not once for each triplet.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present, resolve_axis
from serrate.algorithms.rows.gather import as_one_list, only_list
from serrate.algorithms.structure.repeated_records import about_to_repeat
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Regular,
    Union,
    lists_of,
)
from serrate.layouts.segments import Segments
from serrate.layouts.types import Parameters


@dataclass(frozen=True)
class Slots:
    """What the resulting records hold: items, or with ``positions`` where those lie."""

    names: Sequence[str] | None
    parameters: Parameters
    positions: bool = False

    def items(self, lists: Lists) -> Layout:
        """Return the items that fill a slot, or their positions in their lists."""
        if self.positions:
            return Leaf(lists.xp, lists.segments.local_index)
        return about_to_repeat(lists.content)

    def record(self, slots: Sequence[Layout]) -> Record:
        """Return the slots as records, or as tuples if they have no names."""
        fields = dict(zip(self.names or map(str, range(len(slots))), slots, strict=True))
        return Record(slots[0].xp, fields, slots[0].length, self.parameters, self.names is None)


def combine(lists: Lists, n: int, replacement: bool, slots: Slots, present: Present) -> Layout:
    """Return the combinations of ``n`` items of each list, in lexical order."""
    xp, size = lists.xp, lists.size
    if size is None and present is not None:
        lists = List(lists.segments.only(present), lists.content)
    lists = lists.packed()
    items, gap = slots.items(lists), 0 if replacement else 1
    left = xp.subtract(lists.segments.repeat(lists.counts), lists.segments.local_index)

    levels, chosen = [lists.segments], [items]
    position = xp.arange(items.length)
    for slot in range(1, n):
        # The next item follows the last one, and leaves enough for the slots after it.
        counts = xp.maximum(xp.subtract(xp.take(left, position), gap * (n - slot)), 0)
        level = Segments(xp, counts, xp.add(position, gap))
        position = level.positions
        chosen = [*(earlier.take(level.parents) for earlier in chosen), items.take(position)]
        levels.append(level)

    if size is not None:
        size = math.comb(size + n - 1 if replacement else size, n)
    return lists_of(_merged(levels), slots.record(chosen), size)


def cartesian_product(
    layouts: Sequence[Layout], axis: int, nested: Collection[int], slots: Slots
) -> Layout:
    """Return the product along an axis, with a list level after each operand in ``nested``.

    An operand that has no lists along the axis is broadcast, and gives one item to choose from.
    """
    deep = [x for x in layouts if x.type.depths[1] > axis or slots.positions]
    axes = {resolve_axis(layout.type, axis) for layout in deep or layouts}
    if len(axes) > 1 or min(axes) < 0:
        raise ValueError(
            f"axis={axis} is not the same dimension in all the arrays\n"
            "Count the axis from the rows."
        )
    posaxis = axes.pop()
    if posaxis == 0:
        return only_list(_product([as_one_list(x) for x in layouts], nested, slots, ()))
    optional: set[int] = set()

    def at_axis(inner: Sequence[Layout], depth: int, _: Present) -> Sequence[Layout] | None:
        if depth < posaxis - 1:
            return None
        optional.update(k for k, layout in enumerate(inner) if isinstance(layout, Option))
        if any(isinstance(layout, Option | Union) for layout in inner):
            return None
        inner = [Regular(x, 1, x.length) if x.type.depths[1] == 1 else x for x in inner]
        every = [layout.packed() for layout in inner if isinstance(layout, Lists)]
        return [_product(every, nested, slots, optional)] if len(every) == len(inner) else None

    return broadcast(layouts, at_axis, right=False)[0]


def _product(
    every: Sequence[Lists], nested: Collection[int], slots: Slots, optional: Collection[int]
) -> Layout:
    """As in Awkward, a nested level made from an ``optional`` operand has an option type."""
    xp, first = every[0].xp, every[0]
    levels, chosen, row = [first.segments], [slots.items(first)], first.segments.parents
    for lists in every[1:]:
        level = lists.segments.take(row)
        chosen = [earlier.take(level.parents) for earlier in chosen]
        chosen.append(slots.items(lists).take(level.positions))
        levels.append(level)
        row = xp.take(row, level.parents)

    result: Layout = slots.record(chosen)
    stop = len(every)
    for start in sorted({0, *(slot + 1 for slot in nested)}, reverse=True):
        size = every[start].size if stop - start == 1 else None
        result, stop = lists_of(_merged(levels[start:stop]), result, size), start
        if start and start in optional:
            result = Option.unmasked(result)
    return result


def _merged(levels: Sequence[Segments]) -> Segments:
    """Return the outermost level's lists, holding the innermost level's items."""
    merged = levels[-1].packed
    for level in reversed(levels[:-1]):
        merged = Segments(level.xp, level.reduce("sum", merged.counts))
    return merged
