"""The commonest broadcast, of numbers that already lie in the same lists, with nothing to match."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from serrate.layouts.layout import Layout, Leaf, List


def map_alike(layouts: Sequence[Any], combine: Callable[[Sequence[Leaf]], Layout]) -> Layout | None:
    """Return what `broadcast` would make of ``combine``, or None if it takes more than nesting.

    The layouts must be leaves of one length, or ragged lists of one history around such layouts.
    """
    first = layouts[0]
    kind, xp = type(first), first.xp
    for layout in layouts:
        if type(layout) is not kind or layout.xp is not xp or layout.parameters:
            return None
    if kind is Leaf:
        for leaf in layouts:
            if leaf.unknown or not xp.same(leaf.length, first.length):
                return None
        return combine(layouts)
    if kind is not List:
        return None
    contents = []
    for lists in layouts:
        segments = lists.segments
        if segments.uniform or not segments.is_packed or segments.counts is not first.counts:
            return None
        contents.append(lists.content)
    content = map_alike(contents, combine)
    return None if content is None else first.with_content(content)
