"""A fast path for the commonest broadcast: numbers that already lie in the same lists.

In ``jets.pt * jets.mass`` both operands share their counts, so there is nothing to check or repeat.
Skipping the general walk makes tracing faster.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from serrate.algorithms.broadcast.descend import Present
from serrate.layouts.layout import Layout, Leaf, List, Option, both, masked

Combine: TypeAlias = Callable[[Sequence[Leaf], Present], Layout]


def map_same_nesting(layouts: Sequence[Any], combine: Combine) -> Layout | None:
    """Apply ``combine`` to the numbers as `broadcast` would, or return None if that is needed.

    The fast path applies if, at each level, the layouts are packed ragged lists that share one
    counts buffer, and these hold plain numbers, which may be missing.
    """
    first = layouts[0]
    if type(first) is not List:
        return _at_numbers(layouts, combine)
    contents = []
    for lists in layouts:
        if type(lists) is not List or lists.parameters:
            return None
        segments = lists.segments
        if (
            segments.same_size
            or not segments.is_packed
            or segments.counts is not first.segments.counts
        ):
            return None
        contents.append(lists.content)
    content = map_same_nesting(contents, combine)
    return None if content is None else first.with_content(content)


def _at_numbers(layouts: Sequence[Any], combine: Combine) -> Layout | None:
    xp, length = layouts[0].xp, layouts[0].length
    leaves, masks = [], []
    for layout in layouts:
        leaf = layout
        if type(layout) is Option and not layout.parameters:
            leaf = layout.content
            masks.append(layout.valid)
        if type(leaf) is not Leaf or leaf.xp is not xp or leaf.parameters or leaf.unknown:
            return None
        if leaf.length is not length and not xp.same(leaf.length, length):
            return None
        leaves.append(leaf)
    valid = None
    for mask in masks:
        valid = both(xp, valid, mask)
    return masked(valid, combine(leaves, valid))
