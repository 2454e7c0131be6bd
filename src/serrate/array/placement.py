"""Devices and copies, for every function of the Array API that takes ``device`` or ``copy``.

A device is the name of a backend. None leaves data where it is, and is a lazy array's device.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.broadcast.descend import map_values
from serrate.algorithms.reduce.along_axis import value_type
from serrate.backends.registry import backend_for_data
from serrate.backends.tracer import TYPETRACER
from serrate.execution.sources.dataless import DatalessSource
from serrate.layouts.buffers import map_buffers
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import move
from serrate.layouts.types import LeafType


class CopyNeededError(ValueError, BufferError):
    """``copy=False`` cannot be met. The standard asks for each of these types in some place."""


def allow_copy(copy: bool | None, action: str) -> None:
    """Raise if an action, which copies, is forbidden to."""
    if copy is not None and not copy:
        raise CopyNeededError(f"cannot {action} without a copy\nLeave out copy=False.")


def device_of(layout: Layout) -> str | None:
    """Return where a layout's data is."""
    return None if layout.xp is TYPETRACER else layout.xp.name


def on_backend(layout: Layout, backend: str) -> Layout:
    """Return a layout on a backend. On ``"typetracer"``, an eager one keeps only its type."""
    if backend == TYPETRACER.name:
        return layout if layout.xp is TYPETRACER else DatalessSource(layout.type).trace()
    if layout.xp is TYPETRACER:
        raise TypeError(
            "cannot move a lazy array to a backend: it has no values yet\n"
            "Write array.compute(backend=...) to choose where it runs, or move the result."
        )
    return move(layout, backend_for_data(backend).nplike)


def placed(
    layout: Layout, dtype: DTypeLike | None = None, device: Any = None, copy: bool | None = None
) -> Layout:
    """Return a layout in a dtype and on a device: the same object, if nothing had to change."""
    xp = layout.xp if device is None else backend_for_data(device).nplike
    if xp is not layout.xp:
        if layout.xp is TYPETRACER:
            raise ValueError(
                f"cannot move a lazy array to the device {device!r}: it has no data yet\n"
                "Choose where it runs with array.compute(backend=...)."
            )
        allow_copy(copy, f"move an array from {layout.xp.name} to {xp.name}")
        layout = move(layout, xp)
    values = value_type(layout.type)
    if dtype is not None and not (isinstance(values, LeafType) and values.dtype == dtype):
        allow_copy(copy, f"convert {values} to {np.dtype(dtype)}")
        layout = map_values(layout, lambda numbers: _converted(numbers, dtype))
        if isinstance(values, LeafType):
            return layout
    if copy and xp is not TYPETRACER:
        return map_buffers(layout, xp, layout.length, lambda data: xp.concat([data]))
    return layout


def _converted(values: Layout, dtype: DTypeLike) -> Layout:
    if not isinstance(values, Leaf) or np.dtype(dtype).kind not in "biufcmM":
        raise TypeError(
            f"cannot convert {values.type} to {np.dtype(dtype)}\n"
            "Convert numbers to a numeric dtype, and text with sr.strings_astype."
        )
    return Leaf(values.xp, values.xp.astype(values.data, dtype), values.parameters)
