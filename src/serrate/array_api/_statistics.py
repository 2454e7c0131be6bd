"""Reductions and running sums."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from serrate.algorithms.broadcast.descend import map_children
from serrate.algorithms.reduce.method import Method
from serrate.algorithms.reduce.reducers import Reducer
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.structure.rectangular import innermost, ragged_axes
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
) -> Any:
    """Return the sum. Small integers widen to 64 bits, and floats keep their dtype."""
    return np.sum(_any(x), axis, dtype, keepdims=keepdims)


@standard
def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Any:
    """Return the product, in the dtype that `sum` gives."""
    return np.prod(_any(x), axis, dtype, keepdims=keepdims)


@standard
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Any:
    """Return the running sums, in the dtype that `sum` gives."""
    return running_sum(x, axis, dtype=dtype, include_initial=include_initial)


@standard
def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Return whether no value is zero."""
    return np.all(_any(x), axis, keepdims=keepdims)


@standard
def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Return whether some value is not zero."""
    return np.any(_any(x), axis, keepdims=keepdims)


@standard
def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Return the mean."""
    return _as_precise_as(x, np.mean(_any(x), axis, keepdims=keepdims))


@standard
def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Any:
    """Return the variance, whose divisor is the number of values minus ``correction``."""
    return _as_precise_as(x, np.var(_any(x), axis, ddof=correction, keepdims=keepdims))


@standard
def std(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Any:
    """Return the square root of `var`."""
    return _as_precise_as(x, np.std(_any(x), axis, ddof=correction, keepdims=keepdims))


@standard
def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Return the smallest value, or NaN if there is one. An empty ragged list gives None."""
    return _best("min", x, axis, keepdims)


@standard
def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Return the largest value, or NaN if there is one. An empty ragged list gives None."""
    return _best("max", x, axis, keepdims)


@standard
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Any:
    """Return the position of the first smallest value. An empty ragged list gives None."""
    return _best("argmin", x, axis, keepdims)


@standard
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Any:
    """Return the position of the first largest value. An empty ragged list gives None."""
    return _best("argmax", x, axis, keepdims)


def _any(x: Any) -> Any:
    """NumPy's stubs do not know that its functions take these arrays."""
    return as_array(x)


def _as_precise_as(x: Array, result: Any) -> Any:
    """Awkward's statistics of float32 are float64."""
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
    """Only a ragged axis or missing values make the result optional; else no values raises."""
    layout, _ = as_operand(x)
    result, is_item = reduced(x, _NanWins(name, mask_identity=True), axis, keepdims)
    axes = () if axis is None else normalize_axis_tuple(axis, layout.type.depths[0])
    may_be_empty = set(axes) & set(ragged_axes(layout)) or not isinstance(innermost(layout), Leaf)
    if axis is not None and may_be_empty and not is_item:
        return Array(result)
    nothing = Failure(ValueError, f"there is no {name} of no values", f"sr.{name} gives None.")

    def present(values: Layout) -> Layout:
        if isinstance(values, Option) and isinstance(values.content, Leaf):
            return Leaf(values.xp, values.xp.check(values.content.data, values.valid, nothing))
        return map_children(values, present)

    return Array._of(present(result), is_item)
