"""Strings, as single values."""

from __future__ import annotations

from serrate.layouts.layout import Leaf, Lists
from serrate.layouts.segments import Segments
from serrate.nplikes.base import Buffer


def strings_equal(first: Lists, second: Lists) -> Buffer:
    """Return where two layouts of one length hold the same string."""
    xp = first.xp
    as_long = xp.equal(first.counts, second.counts)
    counts = xp.where(as_long, first.counts, 0)

    def characters(strings: Lists) -> Buffer:
        assert isinstance(strings.content, Leaf)
        return xp.take(
            strings.content.data, Segments(xp, counts, strings.segments.starts).positions
        )

    matches = xp.equal(characters(first), characters(second))
    return xp.logical_and(as_long, Segments(xp, counts).reduce("min", matches))
