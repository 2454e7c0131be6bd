"""What the reducers and the statistics have in common."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from serrate.array.array import wrap
from serrate.array.behaviors import find_attribute
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.layouts.axis import resolve_axis
from serrate.layouts.ndarray import with_shape
from serrate.layouts.reduce import reduce_all, reduce_lists, reduce_rows, without_nan
from serrate.layouts.reduction import Reduction
from serrate.operations.registration import Arguments, Result, operation


def reducer(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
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
    array: ArrayLike, how: Reduction, axis: int | None, keepdims: bool, *, skip_nan: bool = False
) -> Any:
    """Reduce an array along an axis, or with ``axis=None`` over all of its values."""
    layout, _ = as_operand(array)
    if skip_nan:
        layout = without_nan(layout)
    if axis is None:
        row = reduce_all(layout, how)
        return wrap(with_shape(row, (1,) * layout.type.depths[0])) if keepdims else wrap(row, True)
    if resolve_axis(layout.type, axis) == 0:
        return wrap(reduce_rows(layout, how), is_item=not keepdims)
    return wrap(reduce_lists(layout, how, axis, keepdims))
