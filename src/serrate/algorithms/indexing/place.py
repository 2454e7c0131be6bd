"""Putting values where a mask is true: the inverse of indexing by it."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast, match_lists, or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.indexing.positions import MASK_DIFFERS, flat_index
from serrate.algorithms.merge import choose
from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.gather import gather_rows
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Lists, Option, Record, Union, both, lists_of, unmask
from serrate.layouts.segments import Segments

_VALUES_DIFFER = Failure(
    ValueError,
    "the mask selects {} items, but there are {} values",
    "Compute the values from array[mask], or pass a single value.",
)


def place_items(layout: Layout, mask: Layout, values: Layout) -> Layout:
    """Return a layout whose items that a mask selects are replaced by ``values`` in turn."""
    xp = layout.xp
    layout, mask = align_rows([layout, mask], MASK_DIFFERS, stretch=False)
    if mask.type.ndim == 1:
        wanted = Record(xp, {}, xp.sum(_selected(mask)))
        values = values if xp.partitioned(wanted.length) else gather_rows(values)
        return _replaced(
            layout, mask, align_rows([wanted, values], _VALUES_DIFFER, stretch=False)[1]
        )

    def at_lists(inner: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout] | None:
        every = [each for each in inner if isinstance(each, Lists)]
        if axis < mask.type.ndim - 2 or any(isinstance(x, Option | Union) for x in inner):
            return None
        if len(every) < len(inner):
            raise ValueError(
                "the array or the values are not nested as deeply as the mask\n"
                "Compute the values from array[mask], or pass a single value."
            )
        segments, (items, flags) = match_lists(every[:2], present, MASK_DIFFERS)
        kept, _ = segments.filter(_selected(flags))
        fits = or_absent(xp, xp.equal(kept.counts, every[2].counts), present)
        starts = xp.check(
            every[2].segments.starts, fits, _VALUES_DIFFER, kept.counts, every[2].counts
        )
        given = every[2].content.take(Segments(xp, kept.counts, starts).positions)
        return [lists_of(segments, _replaced(items, flags, given), every[0].size)]

    return broadcast([layout, mask, values], at_lists, right=False)[0]


def _selected(mask: Layout) -> Buffer:
    _, selected, is_mask = flat_index(mask)
    if not is_mask:
        raise TypeError(f"the mask holds {mask.type}, not booleans\nUse a comparison.")
    return selected


def _replaced(items: Layout, mask: Layout, values: Layout) -> Layout:
    """Replace the selected items by ``values`` in turn.

    A missing item of the mask replaces nothing but uses up a value, since ``array[mask]`` has an
    item for it.
    """
    xp, selected = items.xp, _selected(mask)
    rank = xp.slice(xp.cumulative_sum(selected), 0, items.length)
    return choose(both(xp, selected, unmask(mask)[0]), values.take(rank), items)
