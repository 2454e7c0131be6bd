"""A layout as flat values, for computing it and for pickling it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import NumpyLike
from serrate.backends.registry import backend_named
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey, Path, from_buffers, to_buffers, uniform_paths
from serrate.layouts.layout import Layout
from serrate.layouts.move import move, to_host
from serrate.layouts.types import Type


@dataclass(frozen=True)
class Form:
    """All of a layout but its values, which are its length and then a buffer for each key."""

    type: Type
    keys: tuple[BufferKey, ...]

    def layout(self, xp: NumpyLike, values: Sequence[Any], uniform: Sequence[Path] = ()) -> Layout:
        """Return the layout that has these values."""
        length, *buffers = values
        named = dict(zip(self.keys, buffers, strict=True))
        return from_buffers(
            xp, self.type, length, lambda key, _, n: xp.slice(named[key], 0, n), uniform=uniform
        )


def unpack(layout: Layout) -> tuple[Form, list[Any]]:
    """Return a layout's form and buffers."""
    buffers = to_buffers(layout)
    return Form(layout.type, tuple(buffers)), list(buffers.values())


def pickled(layout: Layout) -> tuple[Any, ...]:
    """Return the arguments from which `unpickled` makes the same layout."""
    if layout.xp is TYPETRACER:
        form, buffers = unpack(layout)
        return form, (Program([as_node(layout.length), *buffers]), uniform_paths(layout)), None
    form, buffers = unpack(to_host(layout))
    return form, [layout.length, *buffers], layout.xp.name


def unpickled(form: Form, values: Any, backend: str | None) -> Layout:
    """Undo `pickled`."""
    if backend is None:
        program, uniform = values
        return form.layout(TYPETRACER, program.outputs, uniform)
    return move(form.layout(NUMPY, values), backend_named(backend).nplike)
