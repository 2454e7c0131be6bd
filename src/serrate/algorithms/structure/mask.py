"""Hiding items behind None, so that every list keeps its length."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.layouts.layout import Layout, Leaf, Option


def mask_items(layout: Layout, mask: Layout, valid_when: bool = True) -> Layout:
    """Return the items, missing wherever a mask of booleans is not ``valid_when``."""

    def at_mask(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        items, flags = inner
        if flags.type.ndim != 1 or isinstance(flags, Option):
            return None
        if not isinstance(flags, Leaf) or not (flags.unknown or flags.dtype == bool):
            raise ValueError(f"the mask holds {flags.type}, not booleans\nUse a comparison.")
        return [Option(flags.xp.equal(flags.data, valid_when), items)]

    return broadcast([layout, mask], at_mask, right=False)[0]
