"""What the functions of the namespace have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.operands import as_operand
from serrate.array.placement import placed
from serrate.array.standard_array import StandardArray, as_standard
from serrate.array.standard_attributes import dtype_of
from serrate.ir.functions import DType
from serrate.layouts.layout import Layout

Device: TypeAlias = str | None
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def standard(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function's results the standard's arrays, so that a scalar has no dimensions."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        result = inherit(function(*args, **kwargs), args)
        if not isinstance(result, tuple | list):
            return as_standard(result, args)
        each = [as_standard(x, args) for x in result]
        return getattr(result, "_make", type(result))(each)

    return wrapper


def made(
    layout: Layout,
    is_item: bool,
    dtype: Any = None,
    device: Device = None,
    copy: bool | None = None,
) -> Array:
    """Return a layout as one of the standard's arrays, in a dtype and on a device."""
    return StandardArray._of(placed(layout, dtype, device, copy), is_item)


def as_array(x: Any, dtype: Any = None) -> Array:
    """Return an array or a scalar as one of the standard's arrays."""
    return inherit(made(*as_operand(x), dtype), (x,))


def dtype_like(x: Any) -> DType:
    """Return an array's dtype, or a dtype itself."""
    if not isinstance(x, Array):
        return np.result_type(x)
    if (dtype := dtype_of(x._layout)) is None:
        raise TypeError(f"an array of type {x.type} has no dtype\nSelect a field of numbers.")
    return dtype


def common_dtype(values: Sequence[Any]) -> DType:
    """Return the dtype to which arrays and dtypes promote. A Python scalar does not widen it."""
    weak = (bool, int, float, complex)
    return np.result_type(*[x if type(x) in weak else dtype_like(x) for x in values])


def promoted(values: Sequence[Any]) -> list[Array]:
    """Return arrays and scalars as arrays of their common dtype, if they all hold numbers."""
    arrays = [as_array(x) for x in values]
    if not arrays or any(dtype_of(x._layout) is None for x in arrays):
        return arrays
    dtype = common_dtype([x if np.isscalar(x) else y for x, y in zip(values, arrays, strict=True)])
    return [as_array(np.asarray(x, dtype) if type(x) is int else x, dtype) for x in values]
