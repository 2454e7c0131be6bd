"""Elementwise functions with NumPy's values, where JAX's own differ."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from serrate.ir.functions import COMPARISONS, FLOAT, INDEX, DType


def apply(function: str, operands: Sequence[Any], dtype: DType) -> Array:
    """Apply a function to operands that have the dtypes of its signature."""
    arrays = [jnp.asarray(operand) for operand in operands]
    if function == "cast":
        return _cast(arrays[0], dtype)
    if function == "bitcast":
        return arrays[0].view(dtype)
    if function in COMPARISONS and arrays[0].dtype != arrays[1].dtype:
        return _compare_by_value(getattr(jnp, function), *arrays)
    own = _FLOATS if arrays[0].dtype.kind == "f" else _INTEGERS
    result: Array = (own.get(function) or getattr(jnp, function))(*arrays)
    return result.astype(dtype)


def _cast(value: Array, dtype: DType) -> Array:
    if value.dtype.kind == "b" and dtype.kind == "f":
        # XLA would turn a product with this into a choice, and so make NaN times False zero.
        hidden: Array = lax.optimization_barrier(value.astype(dtype))
        return hidden
    if value.dtype.kind != "f" or dtype.kind not in "iu":
        return value.astype(dtype)
    wide = value.astype(FLOAT)
    result = jnp.where(jnp.abs(wide) < 2.0**63, wide, -(2.0**63)).astype(INDEX).astype(dtype)
    if dtype == np.uint64:
        return jnp.where((wide >= 2.0**63) & (wide < 2.0**64), wide.astype(dtype), result)
    return result


def _compare_by_value(compare: Callable[[Any, Any], Array], x: Array, y: Array) -> Array:
    """Compare int64 with uint64, which JAX would do in floating point."""
    unsigned = compare(x.astype(np.uint64), y.astype(np.uint64))
    return jnp.where((x < 0) | (y < 0), compare(y < 0, x < 0), unsigned)


def _divide(x: Array, y: Array) -> Array:
    # XLA would multiply by a scalar's reciprocal, which moves values that sit on a bin's edge.
    x, y = jnp.broadcast_arrays(x, y)
    quotient: Array = lax.optimization_barrier(x / lax.optimization_barrier(y))
    return quotient


def _float_remainder(x: Array, y: Array) -> Array:
    rest = jnp.fmod(x, y)
    signed = jnp.where((y < 0) != (rest < 0), rest + y, rest)
    return jnp.where(rest == 0, jnp.copysign(rest, y), signed)


def _float_floor_divide(x: Array, y: Array) -> Array:
    rest, plain = jnp.fmod(x, y), _divide(x, y)
    quotient = _divide(x - rest, y) - ((rest != 0) & ((y < 0) != (rest < 0)))
    floor = jnp.floor(quotient)
    nearest = floor + (quotient - floor > 0.5)
    return jnp.where(y == 0, plain, jnp.where(quotient == 0, jnp.copysign(0, plain), nearest))


def _zero_for_zero(divide: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda x, y: jnp.where(y == 0, 0, divide(x, jnp.where(y == 0, 1, y)))


def _integer_power(base: Array, exponent: Array) -> Array:
    """Square and multiply for every bit: JAX looks at only the lowest six."""

    def body(state: tuple[Array, ...]) -> tuple[Array, ...]:
        result, factor, left = state
        return jnp.where(left & 1, result * factor, result), factor * factor, left >> 1

    base, exponent = jnp.broadcast_arrays(base, jnp.maximum(exponent, 0))
    start: tuple[Array, ...] = (jnp.ones_like(base), base, exponent)
    return lax.while_loop(lambda state: state[2].any(), body, start)[0]


_FLOATS: dict[str, Callable[..., Array]] = {
    "divide": _divide,
    "floor_divide": _float_floor_divide,
    "remainder": _float_remainder,
    "sign": lambda x: jnp.where(x == 0, 0, jnp.sign(x)),
}

_INTEGERS: dict[str, Callable[..., Array]] = {
    "floor_divide": _zero_for_zero(operator.floordiv),
    "remainder": _zero_for_zero(operator.mod),
    "fmod": _zero_for_zero(jnp.fmod),
    "power": _integer_power,
}
