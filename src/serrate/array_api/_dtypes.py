"""Dtypes, which are NumPy's, and what can be asked about them and about the namespace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.operands import as_operand
from serrate.array.placement import placed
from serrate.array.standard_array import StandardArray
from serrate.array_api._shared import Device, common_dtype, dtype_like
from serrate.backends.registry import backend_for_data, backend_named, backend_names
from serrate.ir.functions import DType

_NAMES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
]


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating-point dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    """Convert the numbers. With ``copy=False``, return the array itself if it needs no change."""
    if np.dtype(dtype).kind in "iuf" and dtype_like(x).kind == "c":
        raise TypeError(f"cannot convert complex numbers to {dtype}\nTake real or imag first.")
    layout, is_item = as_operand(x)
    # The standard has copy=False allow a new dtype, though that is a copy, but says no more.
    moved = placed(layout, None, device, None if copy else False)
    result = placed(moved, dtype, None, copy or None)
    if result is layout and isinstance(x, Array) and not copy:
        return x
    return inherit(StandardArray._of(result, is_item), (x,))


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Return whether promotion can turn one dtype into another."""
    return bool(np.can_cast(dtype_like(from_), to))


def finfo(type: DType | Array, /) -> FloatInfo:
    """Return the limits of a floating-point dtype, or of the parts of a complex one."""
    info = np.finfo(dtype_like(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, largest, smallest, normal = limits
    return FloatInfo(info.bits, eps, largest, smallest, normal, info.dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """Return the limits of an integer dtype."""
    info = np.iinfo(dtype_like(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Return whether a dtype is of a kind, such as ``"integral"``, or of any of several."""
    return np.isdtype(dtype, kind)


def result_type(*arrays_and_dtypes: Array | DType) -> DType:
    """Return the dtype to which some arrays and dtypes promote."""
    return common_dtype(arrays_and_dtypes)


class Info:
    """What the namespace can do. Every device has every dtype."""

    def capabilities(self) -> dict[str, bool]:
        """Return which of the standard's optional parts there are."""
        return {"boolean indexing": True, "data-dependent shapes": True}

    def default_device(self) -> None:
        """Return None: data is committed to no device until a worker resolves one."""

    def devices(self) -> list[str]:
        """Return the names of the backends that can hold arrays here. This imports them all."""
        usable = [name for name in backend_names() if backend_named(name).problem() is None]
        return sorted(usable, key=lambda name: name != "numpy")

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        """Return the dtypes that Python's numbers, and positions, are given."""
        dtypes = self.dtypes(device=device)
        return {
            "real floating": dtypes["float64"],
            "complex floating": dtypes["complex128"],
            "integral": dtypes["int64"],
            "indexing": dtypes["int64"],
        }

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, DType]:
        """Return the standard's dtypes by name: all, or those of a kind, as in `isdtype`."""
        if device is not None:
            backend_for_data(device)
        every: dict[str, DType] = {name: np.dtype(name) for name in _NAMES}
        return {name: x for name, x in every.items() if kind is None or isdtype(x, kind)}


def __array_namespace_info__() -> Info:  # noqa: N807
    """Return an object that tells of the namespace's capabilities, devices and dtypes."""
    return Info()
