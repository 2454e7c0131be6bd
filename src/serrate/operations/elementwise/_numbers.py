"""Applying a function of buffers to the numbers of arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.broadcast.same_nesting import map_same_nesting
from serrate.algorithms.structure.rectangular import line_up, still_rectangular
from serrate.array.array import Array, wrap
from serrate.array.operands import to_operands
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.functions import DType
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.time_zones import with_common_zone

_SCALARS = (int, float, complex, np.number, np.bool_, np.datetime64)


class Inputs:
    """The arguments of an elementwise function, split into arrays and scalars.

    Only the arrays are broadcast. Scalars stay as they are, so that ``x * 2.0`` keeps the dtype of
    a float32 ``x``, as in NumPy.
    """

    def __init__(self, inputs: Sequence[Any]) -> None:
        self._inputs = inputs
        self._arrays = [k for k, x in enumerate(inputs) if not isinstance(x, _SCALARS)] or [0]
        layouts, self.is_item = to_operands([inputs[k] for k in self._arrays])
        self.layouts = line_up(layouts)

    def wrapped(self, result: Layout) -> Array:
        """Return what was broadcast from the layouts, as a user should see it."""
        return wrap(still_rectangular(result, self.layouts), self.is_item)

    def replaced(self, values: Sequence[Any]) -> list[Any]:
        """Return the inputs, with a value in place of each array."""
        by_position = dict(zip(self._arrays, values, strict=True))
        return [by_position.get(k, x) for k, x in enumerate(self._inputs)]


def combine_same_nesting(
    inputs: Sequence[Any], function: Callable[[Leaf, list[Any], Present], Layout]
) -> Array | None:
    """Combine inputs that need no broadcasting, as most do; for any others, return None.

    ``function`` gets the first leaf, the inputs with a leaf for each array, and which are present.
    """
    layouts, places = [], []
    for place, value in enumerate(inputs):
        if type(value) is Array and not value._is_item:
            layouts.append(value._layout)
            places.append(place)
        elif not isinstance(value, _SCALARS):
            return None

    def at_leaves(leaves: Sequence[Leaf], present: Present) -> Layout:
        operands = list(inputs)
        for position, place in enumerate(places):
            operands[place] = leaves[position]
        return function(leaves[0], operands, present)

    layout = map_same_nesting(layouts, at_leaves) if layouts else None
    return None if layout is None else Array._of(layout)


def map_numbers(
    name: str, inputs: Sequence[Any], function: Callable[..., Buffer], *, only_numbers: bool = False
) -> Array:
    """Broadcast some inputs, through records too, and call ``function(xp, *values)`` on them.

    Strings are refused. With ``only_numbers``, a first input of strings or of unknown type is
    left as it is.
    """
    operands = Inputs(inputs)

    def at_values(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        if not all(isinstance(x, Leaf) or x.is_string for x in inner):
            return None
        first = inner[0]
        if only_numbers and (not isinstance(first, Leaf) or first.unknown):
            return [first]
        buffers = [x.data for x in inner if isinstance(x, Leaf)]
        if len(buffers) < len(inner):
            raise TypeError(f"cannot apply {name} to strings\nUse the functions of sr.str.")
        result = function(first.xp, *operands.replaced(buffers))
        zoned = with_common_zone({}, first.xp.dtype(result), (x.parameters for x in inner))
        return [Leaf(first.xp, result, zoned)]

    return operands.wrapped(broadcast(operands.layouts, at_values)[0])


def converted(array: Array, dtype: DTypeLike | None) -> Array:
    """Return an array's numbers in a dtype, if one is given."""
    if dtype is None or array is None:
        return array
    return map_numbers("dtype=", [array], lambda xp, values: xp.astype(values, dtype))


def common_dtype(xp: NumpyLike, *values: Value) -> DType:
    """Return the dtype to which some values promote. A Python scalar does not widen it."""
    return np.result_type(*[x if type(x) in (int, float, complex) else xp.dtype(x) for x in values])


def by_parts(xp: NumpyLike, values: Buffer, function: Callable[[Buffer], Buffer]) -> Buffer:
    """Apply a function to real numbers, or to each part of complex ones."""
    if xp.dtype(values).kind != "c":
        return function(values)
    return xp.map("complex", function(xp.map("real", values)), function(xp.map("imag", values)))
