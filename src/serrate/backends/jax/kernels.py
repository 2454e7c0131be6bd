"""The primitives other than maps, as functions of arrays whose sizes are known to XLA.

Each has its primitive's name, and takes its arguments and then its parameters. JAX's indexing
wraps, clamps and narrows, so indexes are made safe before it sees them.
"""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from serrate.backends.nplike import MISSING
from serrate.ir.functions import BOOL, INDEX, identity, sum_dtype

_SHORT_LIST = 64
_SHORT_TABLE = 64
# A gather in another mode fails on int64 indexes if an outer transformation lowers it without
# 64 bits. So does the derivative of a scatter, which is a gather.
_IN_BOUNDS = lax.GatherScatterMode.PROMISE_IN_BOUNDS
_DROP = lax.GatherScatterMode.FILL_OR_DROP
_GATHER = lax.GatherDimensionNumbers((), (0,), (0,))
_SCATTER = lax.ScatterDimensionNumbers((), (0,), (0,))


def arange(size: int) -> Array:
    """Return ``0, 1, ... size - 1``."""
    return lax.iota(INDEX, size)


def full(value: Any, size: int) -> Array:
    """Return a scalar repeated."""
    return lax.broadcast(value, (size,))


def concat(*buffers: Array) -> Array:
    """Return buffers end to end."""
    return jnp.concatenate(buffers)


def gather(values: Array, index: Array) -> Array:
    """Return ``values[index]``, and any item at all where the index is out of range."""
    if not values.size:
        return jnp.zeros(index.shape, values.dtype)
    safe = lax.clamp(np.int64(0), index, np.int64(values.size - 1))
    return lax.gather(values, lax.expand_dims(safe, (1,)), _GATHER, (1,), mode=_IN_BOUNDS)


def take(values: Array, index: Array, fill: Any, length: Any = None) -> Array:
    """Return ``values[index]``, or ``fill`` outside the first ``length`` values."""
    inside = _inside(index, values.size if length is None else length)
    return jnp.where(inside, gather(values, index), fill)


def slice(values: Array, start: Any, size: int, length: Any = None) -> Array:
    """Return ``size`` items from ``start`` on, or zero outside the first ``length`` values."""
    return take(values, arange(size) + start, np.zeros((), values.dtype), length)


def item(values: Array, position: Any, length: Any = None) -> Array:
    """Return one item, or zero outside the first ``length`` values."""
    return slice(values, position, 1, length).reshape(())


def scatter(base: Array, index: Array, values: Array) -> Array:
    """Return ``base`` with ``values`` put at those indexes that are in range."""
    return _update(lax.scatter, base, index, values)


def bincount(index: Array, weights: Array, size: int, differentiable: bool = True) -> Array:
    """Return the weights summed by bin. That costs less if JAX will not differentiate it."""
    dtype = sum_dtype(weights.dtype)
    zeros = jnp.zeros(size, dtype)
    return _update(lax.scatter_add, zeros, index, weights.astype(dtype), differentiable)


def cumulative_sum(values: Array) -> Array:
    """Return zero, then the running sums."""
    wide = values.astype(sum_dtype(values.dtype))
    return jnp.concatenate([jnp.zeros(1, wide.dtype), _running_sums(wide)])


def expand(offsets: Array, size: int) -> Array:
    """Return each item's segment; for an item past the last offset, one past the last segment."""
    ends = offsets[1:]
    return _running_sums(bincount(ends, jnp.ones_like(ends), size))


def nonzero(mask: Array, size: int) -> Array:
    """Return the positions of a mask's true items."""
    return counted(cumulative_sum(mask), size)


def counted(sums: Array, size: int) -> Array:
    """Return the positions of a mask's true items, given its `cumulative_sum`."""
    # Of the items that have equally many true ones before them, the last is itself true.
    return _update(lax.scatter_max, jnp.zeros(size, INDEX), sums, arange(sums.size))


def reduce(values: Array, offsets: Array, reducer: str, parents: Array | None = None) -> Array:
    """Return one value for each segment. ``parents`` is the offsets' `expand`, if at hand."""
    parents = expand(offsets, values.size) if parents is None else parents
    starts, stops = offsets[:-1], offsets[1:]
    if reducer == "sum":
        return bincount(parents, values, starts.size)
    if reducer == "prod":
        products = _running_products(values, gather(offsets, parents) == arange(values.size))
        return jnp.where(stops > starts, gather(products, stops - 1), 1)
    if reducer.startswith("arg"):
        best = _position_of_best(reducer.removeprefix("arg"), values, parents, starts.size)
        first = gather(values, starts)
        return jnp.where(stops > starts, jnp.where(first != first, 0, best - starts), MISSING)
    if values.dtype.kind != "f":
        return _best(reducer, values, parents, starts.size)
    # Through a position, so that the first of 0.0 and -0.0 wins, and gets the whole gradient.
    best = _position_of_best(reducer, values, parents, starts.size)
    return take(values, best, identity(reducer, values.dtype))


def argsort(values: Array, offsets: Array, descending: bool, parents: Array | None = None) -> Array:
    """Return positions that sort each segment stably, with NaN first."""
    parents = expand(offsets, values.size) if parents is None else parents
    keys = _ordered(values)
    keys = ~keys if descending else keys
    keys = jnp.where(values != values, identity("max", keys.dtype), keys)
    longest = jnp.diff(offsets).max(initial=0)
    order: Array = lax.cond(
        longest <= _SHORT_LIST,
        lambda: _sort_short(keys, parents, longest),
        lambda: lax.sort((parents, keys, arange(keys.size)), num_keys=2)[2],
    )
    return order


def searchsorted(table: Array, values: Array, side: str, length: Any = None) -> Array:
    """Return where each value would go among the first ``length`` items of a sorted table."""
    length = table.size if length is None else length
    edges, keys = _ordered(table), _ordered(values)
    last = identity("min", keys.dtype)
    edges = jnp.where((table != table) | (arange(table.size) >= length), last, edges)
    keys = jnp.where(values != values, last, keys)
    method = "compare_all" if table.size <= _SHORT_TABLE else "scan"
    return jnp.minimum(jnp.searchsorted(edges, keys, side, method=method).astype(INDEX), length)


def _inside(index: Array, length: Any) -> Array:
    return jnp.logical_and(index >= 0, index < length)


def _update(
    combine: Any, base: Array, index: Array, values: Array, differentiable: bool = True
) -> Array:
    """Combine values into those items of ``base`` whose indexes are in range."""
    if not (differentiable and base.dtype.kind in "fc"):
        updated: Array = combine(base, lax.expand_dims(index, (1,)), values, _SCATTER, mode=_DROP)
        return updated
    # One spare item takes the updates that are out of range.
    safe = lax.expand_dims(jnp.where(_inside(index, base.size), index, base.size), (1,))
    longer = lax.pad(base, np.zeros((), base.dtype), [(0, 1, 0)])
    return lax.slice(combine(longer, safe, values, _SCATTER, mode=_IN_BOUNDS), (0,), base.shape)


def _running_sums(values: Array) -> Array:
    def in_order(items: Array) -> Array:
        return lax.scan(lambda total, x: (total + x,) * 2, jnp.zeros((), items.dtype), items)[1]

    # On a CPU, a plain loop compiles and runs four times as fast as XLA's parallel sums.
    sums: Array = lax.platform_dependent(values, cpu=in_order, default=jnp.cumsum)
    return sums


def _running_products(values: Array, is_first: Array) -> Array:
    """Multiply in a loop, because a scatter that multiplies has no derivative."""

    def body(product: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        product = jnp.where(pair[1], 1, product) * pair[0]
        return product, product

    wide = values.astype(sum_dtype(values.dtype))
    return lax.scan(body, jnp.ones((), wide.dtype), (wide, is_first))[1]


def _best(reducer: str, values: Array, parents: Array, size: int) -> Array:
    combine = lax.scatter_min if reducer == "min" else lax.scatter_max
    return _update(combine, full(identity(reducer, values.dtype), size), parents, values)


def _position_of_best(reducer: str, values: Array, parents: Array, size: int) -> Array:
    """Return where each segment's first best number lies; out of range if it holds none."""
    keys = _ordered(values)
    keys = jnp.where(values != values, identity(reducer, keys.dtype), keys)
    is_best = (keys == gather(_best(reducer, keys, parents, size), parents)) & (values == values)
    return _best("min", jnp.where(is_best, arange(keys.size), keys.size), parents, size)


def _ordered(values: Array) -> Array:
    """Return integers that compare as the values do, NaN aside."""
    if values.dtype.kind != "f":
        return values.astype(np.int8) if values.dtype == BOOL else values
    bits = lax.stop_gradient(values).view(f"i{values.dtype.itemsize}")
    return jnp.where(bits < 0, -(bits & np.iinfo(bits.dtype).max), bits)


def _sort_short(keys: Array, parents: Array, longest: Array) -> Array:
    """Sort short segments by comparing each item with its neighbours. XLA's sort is far slower.

    An item's new position is its old one, plus the later items that are smaller, less the earlier
    ones that are larger.
    """
    margin, positions = _SHORT_LIST, arange(keys.size)
    wide = jnp.pad(keys, margin), jnp.pad(parents, margin, constant_values=MISSING)

    def body(distance: Array, ranks: Array) -> Array:
        def neighbours(start: Array) -> tuple[Array, Array]:
            other, parent = (lax.dynamic_slice(x, (start,), keys.shape) for x in wide)
            return other, parent == parents

        later, has_later = neighbours(margin + distance)
        earlier, has_earlier = neighbours(margin - distance)
        return ranks + (has_later & (later < keys)) - (has_earlier & (earlier > keys))

    return scatter(positions, lax.fori_loop(1, longest, body, positions), positions)
