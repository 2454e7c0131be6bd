"""Indexing inside lists by integers, slices and flat arrays, with NumPy's advanced indexing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present, beneath, through
from serrate.algorithms.indexing.positions import (
    MASK_DIFFERS,
    OUT_OF_RANGE,
    Span,
    checked_position,
    first_and_count,
)
from serrate.backends.nplike import Buffer, Scalar
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Regular,
    both,
    lists_of,
    masked,
    with_shape,
)
from serrate.layouts.segments import Segments


class At(NamedTuple):
    """One position."""

    index: Scalar


class Picks(NamedTuple):
    """An array of positions. All such arrays in one index are iterated together.

    Attributes:
        valid: Where the positions are present.
        shape: The sizes of the array's axes after the first.
        expected: For positions that came from a mask, the length that the lists must have.
    """

    positions: Buffer
    valid: Buffer | None = None
    shape: tuple[int, ...] = ()
    expected: Scalar | None = None


class Ragged(NamedTuple):
    """A ragged array. ``apply`` indexes some lists by it, and by all the parts after it."""

    apply: Callable[[Lists, Present], Layout]


ListIndex: TypeAlias = At | Span | Picks | Ragged | None
"""What an index does to one axis. None adds a new one."""


def index_lists(
    layout: Layout,
    parts: Sequence[ListIndex],
    present: Present = None,
    cursor: Buffer | None = None,
) -> Layout:
    """Apply ``parts`` to each item of a layout, one axis after another.

    In ``x[:, [0, 2], [1, 1]]`` the two arrays are read in pairs, as in NumPy. So once the first
    `Picks` has been applied, ``cursor`` says which of its positions gave each item, and later ones
    use their position of the same number.
    """
    if not parts:
        return layout
    part, rest = parts[0], parts[1:]
    if part is None:
        return Regular(index_lists(layout, rest, present, cursor), 1, layout.length)
    if isinstance(layout, Leaf):
        raise too_many_indexes(layout)
    if not isinstance(layout, Lists):
        return through(layout, present, lambda inner, mask: index_lists(inner, parts, mask, cursor))
    if isinstance(part, Span):
        return _slice(layout, part, rest, present, cursor)
    if isinstance(part, Ragged):
        return part.apply(layout, present)
    following = next((each for each in rest if isinstance(each, Picks)), None)
    if isinstance(part, At) and following is not None and not isinstance(layout.content, Lists):
        # An integer beside an array stands for an array too, so the array's axis starts here:
        # above the records or the missing values that lie between the two.
        positions = layout.xp.full(layout.xp.length(following.positions), part.index)
        part = Picks(positions, shape=following.shape)
    if isinstance(part, Picks) and cursor is None:
        return _start_picking(layout, part, rest, present)
    return _pick_one(layout, part, rest, present, cursor)


def too_many_indexes(layout: Layout) -> IndexError:
    """Return the error for indexing into single values."""
    return IndexError(
        f"too many indexes: items of type {layout.type} are not lists\nUse fewer dimensions."
    )


def _slice(
    lists: Lists, span: Span, rest: Sequence[ListIndex], present: Present, cursor: Buffer | None
) -> Layout:
    xp, size = lists.xp, None
    if span.start is None and span.stop is None and span.step == 1:
        sliced = lists.packed()
    else:
        first, counts = first_and_count(xp, span, lists.counts)
        if lists.size is not None:
            size = xp.known(first_and_count(xp, span, lists.size)[1])
        segments, starts = Segments(xp, counts), xp.add(lists.segments.starts, first)
        index = xp.add(segments.repeat(starts), xp.multiply(segments.local_index, span.step))
        sliced = lists_of(segments, lists.content.take(index), size, lists.parameters)
    segments = sliced.segments
    inner = index_lists(sliced.content, rest, beneath(segments, present), beneath(segments, cursor))
    return sliced.with_content(inner)


def _pick_one(
    lists: Lists,
    part: At | Picks,
    rest: Sequence[ListIndex],
    present: Present,
    cursor: Buffer | None,
) -> Layout:
    xp, valid = lists.xp, None
    if isinstance(part, At):
        index, known = part.index, xp.known(part.index)
        if known == 0 and (firsts := lists.segments.reduced_early(lists.content, None)):
            return index_lists(firsts, rest, present, cursor)
        if lists.size is not None and known is not None and not -lists.size <= known < lists.size:
            raise OUT_OF_RANGE.error([known, lists.size])
    else:
        index = xp.take(part.positions, cursor)
        valid = None if part.valid is None else xp.take(part.valid, cursor)
        if part.expected is not None:
            fits = or_absent(xp, xp.equal(lists.counts, part.expected), present)
            index = xp.check(index, fits, MASK_DIFFERS, lists.counts, part.expected)
    present = both(xp, present, valid)
    position = checked_position(xp, index, lists.counts, present)
    items = lists.content.take(xp.add(lists.segments.starts, position))
    return masked(valid, index_lists(items, rest, present, cursor))


def _start_picking(
    lists: Lists, picks: Picks, rest: Sequence[ListIndex], present: Present
) -> Layout:
    """Apply the first `Picks` of an index: repeat each list once for each position, then pick."""
    xp, count = lists.xp, lists.xp.length(picks.positions)
    each = Segments(xp, xp.full(lists.length, count))
    repeated = List(lists.segments.take(each.parents), lists.content)
    items = _pick_one(repeated, picks, rest, beneath(each, present), each.local_index)
    for size in picks.shape:
        count = xp.floor_divide(count, size)
    outer = Segments.repeated(xp, lists.length, count)
    return lists_of(outer, with_shape(items, (outer.total, *picks.shape)), xp.known(count))
