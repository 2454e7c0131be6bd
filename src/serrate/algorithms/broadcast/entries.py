"""The arguments of a histogram's fill as flat columns, with one item for each entry."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.layouts.layout import Layout, Option, Union


def flat_entries(layouts: Sequence[Layout]) -> tuple[list[Layout], Present]:
    """Broadcast layouts by their rows, and flatten them. Also return which entries are present."""
    found: list[tuple[list[Layout], Present]] = []

    def collect(layouts: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        for layout in layouts:
            if isinstance(layout, Union):
                raise TypeError(
                    f"cannot fill a histogram with values of type {layout.type}\n"
                    "Give all the values one type and one depth."
                )
        if any(isinstance(layout, Option) or is_list(layout) for layout in layouts):
            return None
        found.append((list(layouts), present))
        return ()

    broadcast(layouts, collect, right=False)
    return found[0]
