"""Rectangular arrays of any backend's library to layouts and back, without leaving the device."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from serrate.backends.base import Backend
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer
from serrate.interop.numpy import from_ndarray, to_ndarray
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Leaf, Lists, Option, with_shape
from serrate.layouts.move import move

_RAGGED = Failure(
    ValueError,
    "cannot convert lists of {} and of {} items to a rectangular array",
    "Give them one length with sr.pad_none(array, n, clip=True), or use sr.flatten.",
)
_MISSING = Failure(
    ValueError,
    "cannot convert missing values to an array that has no mask",
    "Use sr.fill_none or sr.drop_none first.",
)


def from_arraylib(array: Any, backend: Backend) -> Layout:
    """Return the rows of an array that a backend owns; one row if it has no dimensions."""
    if isinstance(array, np.ndarray | np.generic):
        return from_ndarray(np.asanyarray(array))
    buffer = backend.from_array(array)
    if not (isinstance(buffer.dtype, np.dtype) and buffer.dtype.kind in "biufcmM"):
        raise TypeError(
            f"an array cannot hold items of dtype {buffer.dtype}\n"
            "Convert them to one of NumPy's dtypes first, such as float32."
        )
    return with_shape(Leaf(backend.nplike, buffer), tuple(array.shape) or (1,))


def to_arraylib(layout: Layout, backend: Backend, allow_missing: bool = False) -> Any:
    """Return an eager layout as an array of a backend's library.

    Only NumPy has strings and records, and with ``allow_missing`` a mask.
    """
    if backend.nplike is not NUMPY:
        numbers, shape = _rectangular(layout, backend.name)
        return backend.to_array(cast(Leaf, move(numbers, backend.nplike)).data, shape)
    array = to_ndarray(move(layout, NUMPY))
    if allow_missing or not isinstance(array, np.ma.MaskedArray):
        return array
    # The mask of a structured array is structured too.
    hidden: Buffer = np.frombuffer(np.ma.getmaskarray(array).tobytes(), np.bool_)
    return NUMPY.check(array.data, ~hidden, _MISSING)


def _rectangular(layout: Layout, library: str) -> tuple[Leaf, tuple[int, ...]]:
    """Return the numbers of a layout in C order, where they are, and their shape."""
    xp, shape = layout.xp, [int(layout.length)]
    while not isinstance(layout, Leaf):
        if isinstance(layout, Option):
            xp.check(0, layout.valid, _MISSING)
            layout = layout.content
        elif isinstance(layout, Lists) and not layout.is_string:
            size = layout.size
            if size is None:
                size = int(xp.item(layout.counts, 0))
                xp.check(0, xp.equal(layout.counts, size), _RAGGED, size, layout.counts)
            shape.append(size)
            layout = layout.packed().content
        else:
            raise TypeError(
                f"a {library} array cannot hold items of type {layout.type}\n"
                "Select numbers of one type first, such as a field, or use sr.to_numpy."
            )
    return layout, tuple(shape)
