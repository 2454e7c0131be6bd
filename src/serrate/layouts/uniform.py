"""Regular lists whose size only computing reveals. Until then, their type is ``var``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from serrate.layouts.axis import map_children
from serrate.layouts.layout import Layout, List, Lists, Option, Record, Regular, Union
from serrate.layouts.segments import Segments


def uniform_levels(layout: Layout) -> tuple[bool, ...]:
    """Return, for each level of lists of any length, whether it is uniform."""
    return tuple(_levels(layout))


def _levels(layout: Layout) -> Iterator[bool]:
    if isinstance(layout, List):
        yield layout.segments.uniform
    if isinstance(layout, Lists | Option):
        yield from _levels(layout.content)
    elif isinstance(layout, Record):
        for name in layout.fields:
            yield from _levels(layout.field(name))
    elif isinstance(layout, Union):
        for content in layout.contents:
            yield from _levels(content)


def settle(layout: Layout, levels: Sequence[bool]) -> Layout:
    """Return a NumPy layout with the levels that were uniform made regular."""
    remaining = iter(levels)

    def visit(inner: Layout) -> Layout:
        if isinstance(inner, List) and next(remaining):
            size = int(inner.counts.max(initial=0))
            places = Segments.repeated(inner.xp, inner.length, size, inner.segments.starts)
            inner = Regular(
                inner.content.take(places.positions), size, inner.length, inner.parameters
            )
        return map_children(inner, visit)

    return visit(layout) if any(levels) else layout
