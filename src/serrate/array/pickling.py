"""Pickling a layout: an eager one as host buffers, and a lazy one as a program."""

from __future__ import annotations

from typing import Any

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.registry import backend_named
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.ir.program import Program
from serrate.layouts.flat_form import FlatForm, unpack
from serrate.layouts.layout import Layout
from serrate.layouts.move import move, to_host


def pickled(layout: Layout) -> tuple[Any, ...]:
    """Return the arguments from which `unpickled` makes the same layout."""
    if layout.xp is TYPETRACER:
        form, buffers = unpack(layout, with_unseen=True)
        return form, Program([as_node(layout.length), *buffers]), None
    form, buffers = unpack(host := to_host(layout))
    return form, [host.length, *buffers], layout.xp.name


def unpickled(form: FlatForm, values: Any, backend: str | None) -> Layout:
    """Undo `pickled`."""
    if backend is None:
        return form.layout(TYPETRACER, values.outputs[0], values.outputs[1:], with_unseen=True)
    return move(form.layout(NUMPY, values[0], values[1:]), backend_named(backend).nplike)
