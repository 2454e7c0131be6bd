"""Moving layouts between nplikes."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.backends.registry import backend_named
from serrate.layouts.buffers import map_buffers
from serrate.layouts.layout import Layout
from serrate.nplikes.base import NumpyLike
from serrate.nplikes.numpy import NUMPY


def to_host(layout: Layout) -> Layout:
    """Return an eager layout on NumPy."""
    if layout.xp is NUMPY:
        return layout
    return map_buffers(layout, NUMPY, layout.length, backend_named(layout.xp.name).to_host)


def move(layout: Layout, xp: NumpyLike) -> Layout:
    """Return an eager layout on any nplike. On the TypeTracer, it becomes constants."""
    if layout.xp is xp:
        return layout
    return map_buffers(to_host(layout), xp, int(layout.length), xp.constant)


def on_one_nplike(layouts: Sequence[Layout]) -> list[Layout]:
    """Return layouts on their common nplike. Those on the host join any other."""
    xp = next((layout.xp for layout in layouts if layout.xp is not NUMPY), NUMPY)
    return [move(layout, xp) for layout in layouts]
