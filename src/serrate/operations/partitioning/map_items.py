"""`sr.map_items`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array, wrap
from serrate.array.attrs import inherit
from serrate.array.operands import ArrayLike, to_operands
from serrate.ir.functions import DType
from serrate.ir.opaque import Opaque, replay_items
from serrate.layouts.layout import Layout, Leaf, Option, Union
from serrate.operations.partitioning._declared import bound, name_of


@overload
def map_items(
    function: Callable[..., Any], /, *arrays: ArrayLike, dtype: tuple[Any, ...], **kwargs: Any
) -> tuple[Array, ...]: ...
@overload
def map_items(
    function: Callable[..., Any], /, *arrays: ArrayLike, dtype: DTypeLike, **kwargs: Any
) -> Array: ...
def map_items(
    function: Callable[..., Any],
    /,
    *arrays: ArrayLike,
    dtype: DTypeLike | tuple[DTypeLike, ...],
    **kwargs: Any,
) -> Array | tuple[Array, ...]:
    """Apply an elementwise function of NumPy arrays, such as a model, and keep the lists.

    The arrays are broadcast as for a ufunc. ``function`` gets a flat NumPy array for each, with
    only the items that are present, and never an empty one. It is called on any run of items, in
    any thread, so each result must depend on that item alone. The work around it stays fused.
    The names that it uses keep the values that they have now.

    Args:
        function: Returns an array as long as its arguments, or a tuple of them.
        *arrays: Arrays of numbers, or scalars.
        dtype: The dtype of the result; a tuple for several, which are then returned as a tuple.
        **kwargs: Passed to every call as they are.

    >>> x = sr.Array([[1.0, None], [], [4.0]])
    >>> sr.map_items(np.interp, x, xp=[0, 4], fp=[0, 1], dtype="float64")
    <Array [[0.25, None], [], [1]] type='3 * var * ?float64'>
    """
    name, several = name_of(function), isinstance(dtype, tuple)
    dtypes = tuple(np.dtype(each) for each in (dtype if isinstance(dtype, tuple) else [dtype]))
    if not arrays or not dtypes or any(each.kind not in "biufcmM" for each in dtypes):
        raise TypeError(
            "map_items maps one or more arrays of numbers to numbers\n"
            "For anything else, use sr.map_partitions."
        )
    layouts, is_item = to_operands(arrays)
    call = functools.partial(_call, bound(function, kwargs, layouts), dtypes, several)
    opaque = Opaque(name, call, dtypes, replay=replay_items)

    def at_values(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        if any(isinstance(x, Option | Union) or is_list(x) for x in inner):
            return None
        xp, buffers = inner[0].xp, [_numbers(layout, name) for layout in inner]
        if present is None:
            return [Leaf(xp, result) for result in xp.call(opaque, *buffers)]
        kept = xp.positions(present)
        results = xp.call(opaque, *[xp.take(buffer, kept) for buffer in buffers])
        rank = xp.slice(xp.cumulative_sum(present), 0, xp.length(present))
        return [Leaf(xp, xp.take(result, rank)) for result in results]

    results = tuple(wrap(layout, is_item) for layout in broadcast(layouts, at_values))
    return inherit(results if several else results[0], arrays)


def _numbers(layout: Layout, name: str) -> Any:
    if not isinstance(layout, Leaf):
        raise TypeError(
            f"cannot pass items of type {layout.type} to {name}\n"
            "Pass each field as an array of its own, or use sr.map_partitions."
        )
    return layout.data


def _call(
    function: Callable[..., Any], dtypes: Sequence[DType], several: bool, *buffers: NDArray[Any]
) -> list[NDArray[Any]]:
    if not len(buffers[0]):
        return [np.empty(0, dtype) for dtype in dtypes]
    # Copies, since the buffers are shared, and a function may write to its arguments.
    returned = function(*[buffer.copy() for buffer in buffers])
    results = [np.asarray(result) for result in (returned if several else [returned])]
    if len(results) != len(dtypes):
        return results
    # What cannot be widened is left for the call to refuse.
    return [
        result.astype(dtype) if np.can_cast(result.dtype, dtype) else result
        for result, dtype in zip(results, dtypes, strict=True)
    ]
