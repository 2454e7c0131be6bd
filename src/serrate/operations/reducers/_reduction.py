"""What the reducers and the statistics have in common."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from serrate.algorithms.reduce.along_axis import without_nan
from serrate.algorithms.reduce.method import Reduction
from serrate.algorithms.reduce.several_axes import Axes, reduce_axes
from serrate.array.array import Array, wrap
from serrate.array.behaviors import find_attribute
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.layouts.layout import Layout
from serrate.operations.registration import Arguments, Operation, Result, operation


def reducer(function: Callable[Arguments, Result]) -> Operation[Arguments, Result]:
    """Register an operation that a behaviour can replace, by having a method of the same name.

    The method is given ``axis``, and any other argument that the caller gave, by keyword.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        array = given.pop(next(iter(given)))
        name = array._layout.type.record_name if isinstance(array, HoldsLayout) else None
        method = find_attribute(name, function.__name__)
        if callable(method):
            return method(array, **{"axis": None, **given})
        return function(*args, **kwargs)

    return operation(wrapper)


def reduction(
    array: ArrayLike, how: Reduction, axis: Axes, keepdims: bool, *, skip_nan: bool = False
) -> Array:
    """Reduce an array along some axes, or with ``axis=None`` over all of its values."""
    return wrap(*reduced(array, how, axis, keepdims, skip_nan=skip_nan))


def reduced(
    array: ArrayLike, how: Reduction, axis: Axes, keepdims: bool, *, skip_nan: bool = False
) -> tuple[Layout, bool]:
    """Return the layout of a `reduction`, and whether it stands for its only row."""
    layout, is_item = as_operand(array)
    if is_item and (axis is None or axis == ()):
        axis, keepdims = None, False
    return reduce_axes(without_nan(layout) if skip_nan else layout, how, axis, keepdims)
