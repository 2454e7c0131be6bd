"""NumPy's functions that measure, join and reorder arrays."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from serrate.algorithms.broadcast.descend import resolve_axis
from serrate.algorithms.reduce.along_axis import all_values, value_type
from serrate.algorithms.rows.gather import as_one_list
from serrate.algorithms.structure.rectangular import shape_of
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.ir.functions import BOOL
from serrate.layouts.layout import Leaf
from serrate.layouts.types import LeafType
from serrate.operations.elementwise._numbers import converted
from serrate.operations.numpy_functions._arguments import refuse
from serrate.operations.numpy_functions.stack import stack
from serrate.operations.sorting.argsort import argsort
from serrate.operations.sorting.sort import sort
from serrate.operations.structure.concatenate import concatenate


@implements(np.shape)
def _shape(a: ArrayLike) -> tuple[int | None, ...]:
    """A size is None where it varies, or is not known until the array is computed."""
    return shape_of(*as_operand(a))


@implements(np.ndim)
def _ndim(a: ArrayLike) -> int:
    return len(_shape(a))


@implements(np.size)
def _size(a: ArrayLike, axis: int | None = None) -> Any:
    """A size that is not known until the array is computed is a lazy scalar."""
    layout, _ = as_operand(a)
    if axis is None:
        layout = all_values(layout)
    elif normalize_axis_index(axis, _ndim(a)) != 0:
        if _shape(a)[axis] is None:
            raise ValueError(f"axis {axis} has no one size\nUse sr.num(array, axis={axis}).")
        return _shape(a)[axis]
    xp, known = layout.xp, layout.xp.known(layout.length)
    return wrap(Leaf(xp, xp.full(1, xp.total(layout.length))), True) if known is None else known


@implements(np.copy)
def _copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Any:
    return copy.copy(a)


def _flat(array: ArrayLike) -> Array:
    return Array(all_values(as_operand(array)[0]))


@implements(np.concatenate)
def _concatenate(
    arrays: Sequence[ArrayLike], /, axis: int | None = 0, out: None = None, *, dtype: Any = None
) -> Any:
    refuse("concatenate", out=out)
    if axis is None:
        arrays, axis = [_flat(array) for array in arrays], 0
    return converted(concatenate(arrays, axis), dtype)


@implements(np.stack)
def _stack(
    arrays: Sequence[ArrayLike], axis: int = 0, out: None = None, *, dtype: Any = None
) -> Any:
    refuse("stack", out=out)
    return converted(stack(arrays, axis), dtype)


@implements(np.hstack)
def _hstack(tup: Sequence[ArrayLike], *, dtype: Any = None) -> Any:
    return _concatenate(tup, int(_ndim(tup[0]) > 1), dtype=dtype)


@implements(np.vstack)
def _vstack(tup: Sequence[ArrayLike], *, dtype: Any = None) -> Any:
    rows = [x if _ndim(x) > 1 else Array(as_one_list(as_operand(x)[0])) for x in tup]
    return _concatenate(rows, dtype=dtype)


def _sorter(operation: Callable[..., Array]) -> Callable[..., Array]:
    # Every sort is stable, so ``kind`` and ``stable`` change nothing.
    def adapter(
        a: ArrayLike,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Array:
        refuse(operation.__name__, order=order)
        return operation(_flat(a)) if axis is None else operation(a, axis)

    return adapter


implements(np.sort)(_sorter(sort))
implements(np.argsort)(_sorter(argsort))


@implements(np.diff)
def _diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Any:
    if n < 0:
        raise ValueError(f"cannot take {n} differences\nPass n=0 or more.")
    result: Any = Array(a)
    axis = resolve_axis(to_layout(result).type, axis)
    if n and (prepend is not None or append is not None):
        result = concatenate([x for x in (prepend, result, append) if x is not None], axis)
    values = value_type(to_layout(result).type)
    difference = (
        np.not_equal if isinstance(values, LeafType) and values.dtype == BOOL else np.subtract
    )
    outer = [slice(None)] * axis
    for _ in range(n):
        result = difference(result[*outer, 1:], result[*outer, :-1])
    return result
