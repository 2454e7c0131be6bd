"""Lending an array's memory to other libraries, and borrowing theirs."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.algorithms.structure.rectangular import as_rectangular, is_contiguous
from serrate.array.operands import HoldsLayout, as_operand
from serrate.array.placement import allow_copy, placed
from serrate.array.value_requests import USE_A_CALLBACK, remedy_for
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.cuda.device import library as cupy
from serrate.backends.lookup import backend_of
from serrate.backends.nplike import Buffer
from serrate.backends.registry import backend_for_data, backend_named
from serrate.backends.tracer import TYPETRACER
from serrate.layouts.layout import Layout, Leaf, unmask
from serrate.layouts.move import undeferred

HOST = (1, 0)
"""DLPack's name for the host: a type of device, and its number."""
_CUDA = (2, 13)
"""The types of device for CUDA's own and for managed memory."""


def exportable(layout: Layout, copy: bool | None = None) -> tuple[Leaf, tuple[int, ...]]:
    """Return the numbers of a layout in C order, and their shape, or raise `BufferError`."""
    if layout.xp is TYPETRACER:
        remedy = remedy_for("export an array", USE_A_CALLBACK, "Compute it first.")
        raise BufferError(f"cannot export a lazy array: it has no data yet\n{remedy}")
    layout = undeferred(layout)
    try:
        regular = as_rectangular(layout, "DLPack")
    except ValueError as error:
        raise BufferError(str(error)) from None
    valid, numbers = unmask(regular.items)
    if not isinstance(numbers, Leaf) or numbers.dtype.kind not in "biufc":
        raise BufferError(
            f"cannot export items of type {numbers.type}\nSelect numbers, such as one field."
        )
    if valid is not None and layout.xp.sum(valid) != numbers.length:
        raise BufferError("cannot export missing values\nUse sr.fill_none or sr.drop_none first.")
    if not is_contiguous(layout):
        allow_copy(copy, "export lists that do not lie end to end")
    return numbers, tuple(map(int, regular.shape))


def device_of_buffer(buffer: Buffer) -> tuple[int, int]:
    """Return DLPack's name for the device that holds a buffer."""
    kind, number = buffer.__dlpack_device__()
    return kind, number


def export(
    layout: Layout,
    is_item: bool,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Return a DLPack capsule, which the library that holds the data makes."""
    numbers, shape = exportable(layout, copy)
    shape, own = shape[is_item:], device_of_buffer(numbers.data)
    target = own if dl_device is None else tuple(getattr(x, "value", x) for x in dl_device)
    if target not in (own, HOST):
        raise BufferError(
            f"cannot export to the DLPack device {target}\n"
            "Move the array there first, with its to_device."
        )
    moved = placed(numbers, None, None if target == own else NUMPY.name, copy)
    assert isinstance(moved, Leaf)
    backend, data = backend_named(moved.xp.name), moved.data
    # Only since version 1.0 can a capsule say that its memory is read-only.
    can_protect = max_version is not None and max_version[0] >= 1
    if len(shape) != 1 and _reshaping_copies(data):
        if own == HOST and can_protect:
            backend, data = backend_named(NUMPY.name), np.from_dlpack(data)
        else:
            allow_copy(copy, f"give a {backend.name} array {len(shape)} dimensions")
    array = backend.to_array(data, shape)
    if isinstance(array, np.ndarray) and (copy or not (array.flags.writeable or can_protect)):
        allow_copy(copy, "export read-only memory to a library with DLPack before 1.0")
        # NumPy's own copy marks the capsule as one.
        return array.__dlpack__(stream=stream, max_version=max_version, copy=True)
    return array.__dlpack__(stream=stream, max_version=max_version)


def _reshaping_copies(array: Any) -> bool:
    """An array that does not tell how it lies in memory, as JAX's do not, has no views."""
    return not hasattr(array, "flags")


def adopted(array: Any, copy: bool | None) -> tuple[Layout, bool]:
    """Return the layout of an array that a backend owns, and whether it has no dimensions."""
    if isinstance(array, np.generic):
        allow_copy(copy, "make an array of a NumPy scalar")
    elif _reshaping_copies(array):
        if array.ndim != 1:
            allow_copy(copy, f"flatten an array of {array.ndim} dimensions that has no views")
    elif not (array.flags.c_contiguous and array.dtype.isnative and array.dtype.kind in "biufcmM"):
        allow_copy(copy, "use an array that is not contiguous, native numbers")
    elif isinstance(array, np.ndarray) and not array.flags.aligned:
        allow_copy(copy, "use an array that is not aligned")
    return as_operand(array)


def borrow(producer: Any, device: Any, copy: bool | None) -> tuple[Layout, bool]:
    """Return the layout of anything that speaks DLPack, and whether it has no dimensions."""
    if isinstance(producer, HoldsLayout):
        exportable(producer._layout)
        return placed(producer._layout, None, device, copy), producer._is_item
    kind, _ = producer.__dlpack_device__()
    owner, wanted = backend_of(producer), None if device is None else backend_for_data(device)
    if owner is not None and (owner is wanted or kind != HOST[0]):
        array = producer
    elif kind == HOST[0]:
        array = np.from_dlpack(producer, copy=False if copy is False else None)
    elif wanted is not None and wanted.nplike is NUMPY:
        array = np.from_dlpack(producer, device="cpu", copy=copy)
    elif kind in _CUDA:
        array = cupy().from_dlpack(producer, copy=False if copy is False else None)
    else:
        raise BufferError(
            f"no backend can use memory on a DLPack device of type {int(kind)}\n"
            'Pass device="numpy" for a copy on the host.'
        )
    layout, is_item = adopted(array, copy)
    return placed(layout, None, device, copy), is_item
