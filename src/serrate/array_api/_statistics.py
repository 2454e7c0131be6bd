"""Reductions and running sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from serrate.algorithms.broadcast.descend import map_children
from serrate.algorithms.reduce.method import Method
from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.structure.rectangular import holds_plain_numbers, ragged_axes
from serrate.array.array import Array
from serrate.array.operands import as_operand
from serrate.array_api._shared import as_array, standard
from serrate.ir.failure import Failure
from serrate.ir.functions import DType
from serrate.layouts.layout import Layout, Leaf, Option
from serrate.layouts.types import Type
from serrate.operations.elementwise._numbers import converted
from serrate.operations.reducers._reduction import reduced
from serrate.operations.reducers.cumulative_sum import cumulative_sum as running_sum


@standard
def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Return the sum. Small integers widen to 64 bits, and floats keep their dtype."""
    return _by_numpy(np.sum, x, axis, dtype, keepdims=keepdims)


@standard
def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Return the product, in the dtype that `sum` gives."""
    return _by_numpy(np.prod, x, axis, dtype, keepdims=keepdims)


@standard
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sums, in the dtype that `sum` gives."""
    return running_sum(x, axis, dtype=dtype, include_initial=include_initial)


@standard
def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether no value is zero."""
    return _by_numpy(np.all, x, axis, keepdims=keepdims)


@standard
def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether some value is not zero."""
    return _by_numpy(np.any, x, axis, keepdims=keepdims)


@standard
def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the mean."""
    return _as_precise_as(x, _by_numpy(np.mean, x, axis, keepdims=keepdims))


@standard
def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the variance, whose divisor is the number of values minus ``correction``."""
    return _as_precise_as(x, _by_numpy(np.var, x, axis, ddof=correction, keepdims=keepdims))


@standard
def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the square root of `var`."""
    return _as_precise_as(x, _by_numpy(np.std, x, axis, ddof=correction, keepdims=keepdims))


@standard
def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the smallest value, or NaN if there is one. An empty ragged list gives None."""
    return _best("min", x, axis, keepdims)


@standard
def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the largest value, or NaN if there is one. An empty ragged list gives None."""
    return _best("max", x, axis, keepdims)


@standard
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first smallest value. An empty ragged list gives None."""
    return _best("argmin", x, axis, keepdims)


@standard
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first largest value. An empty ragged list gives None."""
    return _best("argmax", x, axis, keepdims)


def _by_numpy(function: Callable[..., Any], x: Array, *args: Any, **options: Any) -> Array:
    """Call a NumPy function, which dispatches to Serrate though its stubs promise an ndarray."""
    result: Array = function(as_array(x), *args, **options)
    return result


def _as_precise_as(x: Array, result: Array) -> Array:
    """Give a statistic the precision of ``x``. Serrate's, like Awkward's, are float64."""
    given, found = as_array(x).dtype, as_array(result).dtype
    if given.kind not in "fc":
        return result
    return converted(result, given if found.kind == "c" else np.finfo(given).dtype)


@dataclass(frozen=True)
class _NanWins(Reducer):
    """Awkward lets NaN be the minimum only of a flat array; the standard, of every list."""

    def method(self, type: Type, flat: bool) -> Method:
        return super().method(type, flat=True)


def _best(name: str, x: Array, axis: Axes, keepdims: bool) -> Array:
    """Return an extreme or its position. An empty list raises, unless it is ragged or optional."""
    layout, _ = as_operand(x)
    result, is_item = reduced(x, _NanWins(name, mask_identity=True), axis, keepdims)
    axes = () if axis is None else normalize_axis_tuple(axis, layout.type.depths[0])
    may_be_empty = set(axes) & set(ragged_axes(layout)) or not holds_plain_numbers(layout)
    if axis is not None and may_be_empty and not is_item:
        return Array(result)
    nothing = Failure(ValueError, f"there is no {name} of no values", f"sr.{name} gives None.")

    def present(values: Layout) -> Layout:
        if isinstance(values, Option) and isinstance(values.content, Leaf):
            return Leaf(values.xp, values.xp.check(values.content.data, values.valid, nothing))
        return map_children(values, present)

    return Array._of(present(result), is_item)
