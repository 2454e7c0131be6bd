"""NumPy's products of vectors and matrices, as products and sums, and its triangles."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from serrate.algorithms.reduce.method import number_dtype, numbers_of
from serrate.algorithms.structure.flatten import without_options
from serrate.algorithms.structure.rectangular import Rectangular, as_rectangular, shape_of
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.array.standard_attributes import dtype_of
from serrate.layouts.layout import Leaf
from serrate.operations.elementwise._numbers import converted
from serrate.operations.numpy_functions.axes import expand_dims, matrix_transpose, transpose
from serrate.operations.reducers.sum import sum

_MOST_PRODUCTS = 1 << 22
"""How many products may exist at once, unless the result has more items than that."""


def _shape(array: ArrayLike) -> tuple[int | None, ...]:
    return shape_of(*as_operand(array))


def _regular(array: ArrayLike, purpose: str) -> Array:
    return Array(as_rectangular(to_layout(array), purpose, keep_partitions=True).layout())


def _require_same(first: Sequence[int | None], second: Sequence[int | None]) -> None:
    pairs = zip(first, second, strict=False)
    if len(first) != len(second) or any(None not in pair and pair[0] != pair[1] for pair in pairs):
        raise ValueError(
            f"cannot sum products over axes of sizes {tuple(first)} and {tuple(second)}\n"
            "The axes that are summed over must have the same sizes."
        )


def _contract(first: Array, second: Array, axes: tuple[int, ...]) -> Array:
    """Return the sum of products over some axes, counted from the end, a block at a time."""
    dtype = np.result_type(*[dtype_of(to_layout(x)) for x in (first, second)])
    sizes = [[size or 1 for size in _shape(x)] for x in (first, second)]
    blocks = [(first, second)]
    if axes and (length := _shape(first)[axes[0]]):
        step = max(1, _MOST_PRODUCTS * length // math.prod(np.broadcast_shapes(*sizes)))
        if step < length:
            inner = [slice(None)] * (-1 - axes[0])
            cuts = [(..., slice(k, k + step), *inner) for k in range(0, length, step)]
            blocks = [(first[cut], second[cut]) for cut in cuts]
    sums: Iterator[Any] = (sum(a * b, axes) for a, b in blocks)
    return converted(functools.reduce(np.add, sums), dtype)


@implements((np.matmul, "__call__"))
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the product of matrices, or of stacks of them. The first keeps its partitions."""
    first, second = _shape(x1), _shape(x2)
    if not (first and second):
        raise ValueError("matmul needs arrays of at least one dimension\nMultiply with *.")
    a, b = _regular(x1, "matmul"), _regular(x2, "matmul")
    _require_same(_shape(a)[-1:], _shape(b)[-2:][:1])
    if len(second) == 1:
        return _contract(a, b, (-1,))
    if len(first) == 1:
        return _contract(expand_dims(a, -1), b, (-2,))
    return _contract(expand_dims(a, -2), expand_dims(matrix_transpose(b), -3), (-1,))


@implements((np.vecdot, "__call__"))
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the dot products of the lists along an axis, which may be ragged."""
    first, second = _shape(x1), _shape(x2)
    if axis >= 0:
        ndim = max(len(first), len(second))
        axis = normalize_axis_index(axis, ndim) - ndim
    normalize_axis_index(axis, min(len(first), len(second)))
    _require_same([first[axis]], [second[axis]])
    a, b = Array(x1), Array(x2)
    dtype = np.result_type(*[dtype_of(to_layout(x)) for x in (a, b)])
    conjugate: Any = np.conjugate(a) if dtype.kind == "c" else a
    return converted(sum(conjugate * b, axis), dtype)


@implements(np.tensordot)
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Any] = 2) -> Array:
    """Return the sums of products over the last ``axes`` of one and the first of the other."""
    a, b = (_regular(x, "tensordot") if _shape(x) else x for x in (a, b))
    first, second = _shape(a), _shape(b)
    if not isinstance(axes, Sequence):
        if axes < 0:
            raise ValueError(f"cannot sum over {axes} axes\nPass zero or more.")
        axes = tuple(range(-axes, 0)), tuple(range(axes))
    left, right = (
        normalize_axis_tuple(x, len(y)) for x, y in zip(axes, (first, second), strict=True)
    )
    _require_same([first[k] for k in left], [second[k] for k in right])
    if not (first and second):
        product: Array = np.multiply(a, b)
        return product
    rows = [k for k in range(len(first)) if k not in left]
    columns = [k for k in range(len(second)) if k not in right]
    a = expand_dims(transpose(a, [*rows, *left]), range(len(rows), len(rows) + len(columns)))
    b = expand_dims(transpose(b, [*columns, *right]), range(len(rows)))
    return _contract(a, b, tuple(range(-len(left), 0)))


def _triangle(m: ArrayLike, k: int, name: str, keeps: str) -> Array:
    regular = as_rectangular(
        without_options(to_layout(m), f"the input of {name}"), name, keep_partitions=True
    )
    if len(regular.shape) < 2:
        raise ValueError(f"{name} needs at least 2 dimensions\nReshape the array first.")
    xp, (height, width) = regular.items.xp, regular.shape[-2:]
    zero = np.zeros((), number_dtype(name, regular.items.type))[()]
    place = xp.arange(regular.items.length)
    row = xp.floor_divide(place, width)
    row = xp.add(row, xp.before(height)) if len(regular.shape) == 2 else xp.remainder(row, height)
    kept = xp.map(keeps, xp.subtract(xp.remainder(place, width), row), k)
    return wrap(
        Rectangular(
            Leaf(xp, xp.where(kept, numbers_of(regular.items), zero)), regular.shape
        ).layout()
    )


@implements(np.tril)
def tril(m: ArrayLike, k: int = 0) -> Array:
    """Return matrices with zeros above their ``k``-th diagonal."""
    return _triangle(m, k, "tril", "less_equal")


@implements(np.triu)
def triu(m: ArrayLike, k: int = 0) -> Array:
    """Return matrices with zeros below their ``k``-th diagonal."""
    return _triangle(m, k, "triu", "greater_equal")
