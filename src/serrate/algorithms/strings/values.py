"""Strings, as single values."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.grouping.codes import equality_codes
from serrate.backends.nplike import MISSING, Buffer
from serrate.layouts.coded import coding_of, either
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout, Leaf, Lists, unmask
from serrate.layouts.segments import Segments
from serrate.layouts.types import has_strings


def is_optional_string(layout: Layout) -> bool:
    """Return whether a layout's items are strings, which may be missing."""
    return unmask(layout)[1].is_string


def change_strings(
    layout: Layout, change: Callable[[Layout, Present], Layout], with_missing: bool = False
) -> Layout:
    """Return a layout with its strings changed, at any depth, and all else as it was.

    With ``with_missing``, ``change`` is also given the option that directly holds them.
    """

    def at_strings(layouts: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        (items,) = layouts
        if is_optional_string(items) if with_missing else items.is_string:
            return [change(items, present)]
        return None if has_strings(items.type) else layouts

    return broadcast([layout], at_strings)[0]


def strings_equal(first: Lists, second: Lists) -> Buffer:
    """Return where two layouts of one length hold the same string."""
    xp, plainly = first.xp, _same_bytes(first, second)
    ours, theirs = coding_of(first), coding_of(second)
    if not (ours and theirs and _is_same(ours.dictionary, theirs.dictionary)):
        return plainly
    entries = equality_codes(ours.dictionary)
    codes = [xp.take(entries, each.codes, MISSING) for each in (ours, theirs)]
    equal = either(ours, Leaf(xp, xp.equal(*codes)), Leaf(xp, plainly))
    assert isinstance(equal, Leaf)
    return equal.data


def _is_same(first: Layout, second: Layout) -> bool:
    return all(map(first.xp.same, unpack(first)[1], unpack(second)[1]))


def _same_bytes(first: Lists, second: Lists) -> Buffer:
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
