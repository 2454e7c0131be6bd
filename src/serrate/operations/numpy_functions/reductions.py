"""NumPy's reductions and running sums, as functions and as methods of ufuncs.

As in Awkward, they keep the defaults of the operations: the minimum of an empty list is None.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.descend import resolve_axis
from serrate.algorithms.reduce.along_axis import all_values
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.operations.elementwise._numbers import converted, map_numbers
from serrate.operations.numpy_functions._arguments import refuse
from serrate.operations.reducers.all import all
from serrate.operations.reducers.any import any
from serrate.operations.reducers.argmax import argmax
from serrate.operations.reducers.argmin import argmin
from serrate.operations.reducers.count_nonzero import count_nonzero
from serrate.operations.reducers.cumulative_sum import cumulative_sum
from serrate.operations.reducers.max import max
from serrate.operations.reducers.min import min
from serrate.operations.reducers.nanargmax import nanargmax
from serrate.operations.reducers.nanargmin import nanargmin
from serrate.operations.reducers.nanmax import nanmax
from serrate.operations.reducers.nanmin import nanmin
from serrate.operations.reducers.nanprod import nanprod
from serrate.operations.reducers.nansum import nansum
from serrate.operations.reducers.prod import prod
from serrate.operations.reducers.ptp import ptp
from serrate.operations.reducers.sum import sum
from serrate.operations.statistics.mean import mean
from serrate.operations.statistics.nanmean import nanmean
from serrate.operations.statistics.nanstd import nanstd
from serrate.operations.statistics.nanvar import nanvar
from serrate.operations.statistics.std import std
from serrate.operations.statistics.var import var

_OPERATIONS: list[Callable[..., Any]] = [
    *(sum, prod, min, max, ptp, any, all, argmin, argmax, count_nonzero, mean, var, std),
    *(nansum, nanprod, nanmin, nanmax, nanargmin, nanargmax, nanmean, nanvar, nanstd),
]
_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: sum,
    np.multiply: prod,
    np.minimum: min,
    np.maximum: max,
    np.fmin: nanmin,
    np.fmax: nanmax,
    np.logical_or: any,
    np.logical_and: all,
}
_JOINS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
"""How a reducer's result takes in an ``initial`` value."""


def _reduce(operation: Callable[..., Any], a: ArrayLike, **given: Any) -> Any:
    name = operation.__name__
    dtype, initial = given.pop("dtype", None), given.pop("initial", None)
    if given.get("where") is True:
        del given["where"]
    refuse(name, **{key: given.pop(key, None) for key in ("out", "where", "mean")})
    if "correction" in given:
        given["ddof"] = given.pop("correction")
    if initial is None:
        return converted(operation(converted(a, dtype), **given), dtype)
    join = _JOINS.get(name.removeprefix("nan"))
    if join is None:
        raise TypeError(f"np.{name} takes no initial= on a Serrate array\nLeave it out.")
    if join in (np.minimum, np.maximum):
        result = operation(converted(a, dtype), initial=initial, mask_identity=False, **given)
        return converted(result, dtype)
    return converted(join(operation(converted(a, dtype), **given), initial), dtype)


def _adapter(operation: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(getattr(np, operation.__name__))

    def adapter(*args: Any, **kwargs: Any) -> Any:
        return _reduce(operation, **signature.bind(*args, **kwargs).arguments)

    return adapter


for _operation in _OPERATIONS:
    implements(getattr(np, _operation.__name__))(_adapter(_operation))
implements(np.amin)(_adapter(min))
implements(np.amax)(_adapter(max))
for _ufunc, _operation in _UFUNCS.items():
    implements((_ufunc, "reduce"))(functools.partial(_reduce, _operation, axis=0))


@implements(np.average)
def _average(
    a: ArrayLike,
    axis: int | None = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    type = to_layout(a).type
    if axis is not None and None not in type.shape and np.ndim(weights) == 1:
        # In a rectangular array, flat weights lie along the axis.
        weights = Array(weights)[:, *[np.newaxis] * (type.ndim - 1 - resolve_axis(type, axis))]
    average = mean(a, weights, axis, keepdims=keepdims)
    if not returned:
        return average
    each = map_numbers(
        "average",
        [a, 1.0 if weights is None else weights],
        lambda xp, values, weight: xp.add(xp.zeros(xp.length(values), float), weight),
    )
    return average, sum(each, axis, keepdims=keepdims)


@implements(np.cumsum)
def _cumsum(a: ArrayLike, axis: int | None = None, dtype: Any = None, out: None = None) -> Any:
    refuse("cumsum", out=out)
    return cumulative_sum(all_values(as_operand(a)[0]) if axis is None else a, axis, dtype=dtype)


@implements(np.cumulative_sum)
def _cumulative_sum(x: ArrayLike, /, *, out: None = None, **options: Any) -> Any:
    refuse("cumulative_sum", out=out)
    return cumulative_sum(x, **options)


implements((np.add, "accumulate"))(functools.partial(_cumsum, axis=0))
