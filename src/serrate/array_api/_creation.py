"""Making arrays. New values are made on the host, and then placed."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from serrate.array import dlpack
from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.operands import as_operand
from serrate.array.placement import allow_copy, device_of, placed
from serrate.array_api._manipulation import broadcast_arrays
from serrate.array_api._shared import Device, as_array, made, standard
from serrate.backends.lookup import backend_of
from serrate.ir.functions import DType
from serrate.operations.numpy_functions import axes, matrices
from serrate.operations.structure._like import filled_like

Shape = int | tuple[int, ...]


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: Device = None, copy: bool | None = None
) -> Array:
    """Return anything as an array: a Serrate array itself, if nothing has to change.

    Nested lists of one shape become regular, and others ragged.
    """
    if isinstance(obj, Array):
        layout = placed(obj._layout, dtype, device, copy)
        if layout is obj._layout and not copy:
            return obj
        return inherit(made(layout, obj._is_item), (obj,))
    if backend_of(obj) is None:
        with contextlib.suppress(TypeError):
            obj = np.asarray(memoryview(obj))
    if backend_of(obj) is not None:
        return made(*dlpack.adopted(obj, copy), dtype, device, copy)
    allow_copy(copy, f"make an array of a {type(obj).__name__}")
    return made(*as_operand(_rectangular(obj, dtype)), dtype, device)


def _rectangular(values: Any, dtype: DType | None) -> Any:
    """Return Python's numbers, in lists of one shape, as a NumPy array, and the rest as it is."""
    if isinstance(values, list | tuple | range | int | float | complex):
        try:
            array = np.asarray(values)
        except ValueError:
            return values
        if array.dtype.kind in "biufc":
            return array if dtype is None or dtype == array.dtype else np.asarray(values, dtype)
    return values


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """Return an array over another library's memory. Host memory is on the device ``"numpy"``."""
    return made(*dlpack.borrow(x, device, copy))


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Device = None,
) -> Array:
    """Return numbers a step apart, from ``start`` to before ``stop``."""
    first, last = (0, start) if stop is None else (start, stop)
    return asarray(np.arange(first, last, step, dtype=dtype), device=device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device = None,
    endpoint: bool = True,
) -> Array:
    """Return ``num`` evenly spaced numbers."""
    return asarray(np.linspace(start, stop, num, endpoint, dtype=dtype), device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device = None,
) -> Array:
    """Return a matrix with ones on its ``k``-th diagonal."""
    return asarray(np.eye(n_rows, n_cols, k, np.dtype(dtype)), device=device)


def full(
    shape: Shape, fill_value: complex, *, dtype: DType | None = None, device: Device = None
) -> Array:
    """Return an array with one value everywhere."""
    if isinstance(shape, tuple) and None in shape:
        raise ValueError(
            f"cannot make an array of shape {shape}\n"
            "To follow a lazy or a ragged array, use full_like, zeros_like or ones_like."
        )
    return asarray(np.full(shape, fill_value, dtype), device=device)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array of zeros."""
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array of ones."""
    return full(shape, 1.0, dtype=dtype, device=device)


def empty(shape: Shape, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array whose values are not to be relied on."""
    return zeros(shape, dtype=dtype, device=device)


def full_like(
    x: Array, /, fill_value: complex, *, dtype: DType | None = None, device: Device = None
) -> Array:
    """Return an array's lists and partitions, with one value everywhere."""
    filled = filled_like(x, fill_value, str(fill_value), dtype, including_unknown=True)
    return made(*as_operand(filled), None, device or device_of(as_operand(x)[0]))


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array's lists and partitions, with zeros."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array's lists and partitions, with ones."""
    return full_like(x, 1, dtype=dtype, device=device)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: Device = None) -> Array:
    """Return an array's lists and partitions, with values that are not to be relied on."""
    return zeros_like(x, dtype=dtype, device=device)


def meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    """Return flat arrays, each stretched along the axes of the others."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"there is no indexing {indexing!r}\nPass 'xy' or 'ij'.")
    if any(as_array(x).ndim != 1 for x in arrays):
        raise ValueError("meshgrid needs arrays of one dimension\nFlatten them first.")
    places = list(range(len(arrays)))
    if indexing == "xy":
        places[:2] = places[1::-1]
    others = [[k for k in places if k != place] for place in places]
    return broadcast_arrays(*map(axes.expand_dims, arrays, others))


@standard
def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return matrices with zeros above their ``k``-th diagonal."""
    return matrices.tril(x, k)


@standard
def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return matrices with zeros below their ``k``-th diagonal."""
    return matrices.triu(x, k)
