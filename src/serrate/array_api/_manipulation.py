"""Joining, reordering and reshaping."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from serrate.algorithms.structure.rectangular import is_contiguous, line_up, still_rectangular
from serrate.array.array import Array
from serrate.array.operands import as_operand, to_operands
from serrate.array.placement import allow_copy
from serrate.array_api._shared import as_array, made, promoted, standard
from serrate.operations.numpy_functions import axes as by_axes
from serrate.operations.numpy_functions.searching import take_along
from serrate.operations.numpy_functions.stack import stack as stacked
from serrate.operations.rearranging.flip import flip as flipped
from serrate.operations.rearranging.repeat import repeat as repeated
from serrate.operations.rearranging.roll import roll as rolled
from serrate.operations.rearranging.tile import tile as tiled
from serrate.operations.rearranging.unstack import unstack as unstacked
from serrate.operations.structure.broadcast_arrays import broadcast_arrays as broadcasted

Axes = int | tuple[int, ...]


def broadcast_arrays(*arrays: Array) -> list[Array]:
    """Return the arrays with one shape."""
    layouts, is_item = to_operands(arrays)
    results = broadcasted(*line_up(layouts)) if arrays else []
    return [made(still_rectangular(x._layout, layouts), is_item) for x in results]


@standard
def broadcast_to(x: Array, /, shape: tuple[int | None, ...]) -> Array:
    """Return an array stretched to a shape, in which None keeps an axis as it is."""
    return by_axes.broadcast_to(x, shape)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an axis, or with ``axis=None`` their flattened values."""
    parts: list[Any] = promoted(arrays)
    if axis is not None and parts:
        along = normalize_axis_index(axis, parts[0].ndim)
        shapes = [np.shape(x)[:along] + np.shape(x)[along + 1 :] for x in parts]
        sizes = zip(*shapes, strict=False)
        if len(set(map(len, shapes))) > 1 or any(len(set(x) - {None}) > 1 for x in sizes):
            raise ValueError(
                f"cannot join the shapes {[np.shape(x) for x in parts]} along axis {axis}\n"
                "Give the other axes the same sizes, or use sr.concatenate for a ragged result."
            )
    return as_array(np.concatenate(parts, axis))


@standard
def expand_dims(x: Array, /, axis: int = 0) -> Array:
    """Add an axis of size one."""
    return by_axes.expand_dims(x, axis)


@standard
def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    """Reverse the items along some axes, or along all."""
    return flipped(x, axis)


@standard
def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    """Move some axes to other places."""
    return by_axes.moveaxis(x, source, destination)


@standard
def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """Put the axes in another order."""
    return by_axes.transpose(x, axes, "permute_dims")


@standard
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each item along an axis, or with ``axis=None`` each of the flattened values."""
    return repeated(x, repeats, axis)


@standard
def reshape(x: Array, /, shape: tuple[int | None, ...], *, copy: bool | None = None) -> Array:
    """Give the items another shape. A first size of None keeps the rows."""
    layout, is_item = as_operand(x)
    if not is_contiguous(layout):
        allow_copy(copy, "reshape lists that do not lie end to end")
    return by_axes.reshape(made(layout, is_item, copy=copy), shape)


@standard
def roll(x: Array, /, shift: Axes, *, axis: Axes | None = None) -> Array:
    """Move the items along some axes, or with ``axis=None`` through the flattened values."""
    return rolled(x, shift, axis)


@standard
def squeeze(x: Array, /, axis: Axes) -> Array:
    """Remove axes of size one."""
    return by_axes.squeeze(x, axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return as_array(stacked(promoted(arrays), axis))


@standard
def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the items at some positions along an axis, which only a flat array may leave out."""
    array = as_array(x)
    if axis is None and array.ndim != 1:
        raise ValueError(f"take needs an axis for {array.ndim} dimensions\nPass one, such as 0.")
    return take_along(array, indices, axis or 0)


@standard
def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    """Repeat the whole array, some number of times along each axis."""
    return tiled(x, repetitions)


@standard
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Split an array into one for each place along an axis."""
    return unstacked(x, axis)


@standard
def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Return the differences between neighbours along an axis, taken ``n`` times over."""
    if n < 0:
        raise ValueError(f"cannot take differences {n} times\nPass an n of zero or more.")
    result = concat([each for each in (prepend, x, append) if each is not None], axis=axis)
    before = [slice(None)] * normalize_axis_index(axis, result.ndim)
    for _ in range(n):
        result = result[*before, 1:] - result[*before, :-1]
    return result
