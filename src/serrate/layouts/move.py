"""Moving layouts between nplikes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.deferred import Deferred
from serrate.backends.lookup import Finder, register_lookup
from serrate.backends.nplike import NumpyLike
from serrate.backends.registry import backend_named, usable_backend
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.layouts.buffers import map_buffers
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout


def to_host(layout: Layout) -> Layout:
    """Return an eager layout on NumPy."""
    if layout.xp is NUMPY:
        return layout
    if isinstance(layout.xp, Deferred):
        return _computed(layout, layout.xp)
    return map_buffers(layout, NUMPY, layout.length, backend_named(layout.xp.name).to_host)


def _computed(layout: Layout, xp: Deferred) -> Layout:
    form, buffers = unpack(layout)
    _, *values = xp.values([as_node(layout.length), *buffers])
    # The user may write into these, and pending operations must not see that.
    return form.layout(NUMPY, xp.count(layout.length), [np.array(value) for value in values])


def undeferred(layout: Layout) -> Layout:
    """Return a deferred layout computed, and any other as it is."""
    return to_host(layout) if isinstance(layout.xp, Deferred) else layout


def length_now(layout: Layout) -> int:
    """Return the length of a layout that is not lazy, without computing its buffers."""
    xp = layout.xp
    return xp.count(layout.length) if isinstance(xp, Deferred) else int(layout.length)


def move(layout: Layout, xp: NumpyLike) -> Layout:
    """Return an eager layout on any nplike. On the TypeTracer, it becomes constants."""
    if layout.xp is xp:
        return layout
    if xp is NUMPY:
        return to_host(layout)
    host = to_host(layout)
    if isinstance(xp, Deferred):
        return map_buffers(host, xp, xp.length_of(int(host.length)), xp.constant)
    send = xp.constant if xp is TYPETRACER else usable_backend(xp.name).from_host
    return map_buffers(host, xp, int(host.length), send)


def common_nplike(nplikes: Iterable[NumpyLike]) -> NumpyLike:
    """Return the nplike on which to combine values from several.

    It is the TypeTracer if any value is lazy, else the one device among them, else NumPy.
    """
    others = set(nplikes) - {NUMPY}
    if TYPETRACER in others:
        return TYPETRACER
    if len(others) > 1 and all(isinstance(xp, Deferred) for xp in others):
        raise ValueError(
            "cannot combine arrays from two partitions\n"
            "Keep no array between calls of the analysis, or convert it with sr.to_awkward."
        )
    if len(others) > 1:
        names = sorted(xp.name for xp in others)
        raise ValueError(
            f"cannot mix arrays of the {' and '.join(names)} backends\n"
            f"Move them to one first, with sr.to_backend(array, {names[0]!r})."
        )
    return others.pop() if others else NUMPY


def on_one_nplike(layouts: Sequence[Layout]) -> list[Layout]:
    """Return layouts on their `common_nplike`."""
    xp = common_nplike([layout.xp for layout in layouts])
    return [move(layout, xp) for layout in layouts]


@register_lookup
def _layouts(cls: type) -> Finder | None:
    return (lambda layout: backend_named(layout.xp.name)) if issubclass(cls, Layout) else None
