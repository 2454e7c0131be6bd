"""A piece's code as a pure JAX function of padded buffers. This module imports JAX.

Each buffer is as long as its capacity (see `serrate.backends.jax.capacities`), and the items past
its true length are arbitrary. So any kernel that could let them affect a real item masks them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from serrate.backends.jax import kernels, maps
from serrate.backends.jax.pieces import Code, Instruction
from serrate.backends.nplike import MISSING
from serrate.ir.node import Constant

Sizes: TypeAlias = tuple[int, ...]
"""The capacity of each instruction's result; 0 for a scalar."""


@functools.lru_cache(maxsize=256)
def compiled(code: Code, sizes: Sizes) -> Any:
    """Return `evaluate` for some code, to be called with 64-bit types enabled."""
    arguments = [
        jax.ShapeDtypeStruct(() if instruction.is_scalar else (size,), instruction.dtype)
        for instruction, size in zip(code.body, sizes, strict=True)
        if instruction.kernel == "argument"
    ]
    with jax.enable_x64(True):
        return jax.jit(functools.partial(evaluate, code, sizes)).lower(arguments).compile()


def evaluate(code: Code, sizes: Sizes, arguments: Sequence[Array]) -> tuple[list[Array], Array]:
    """Return some code's results, and whether any check failed.

    Neither means anything if a length exceeds its capacity.
    """
    given, constant = iter(arguments), functools.cache(_constant)
    values: list[Any] = []
    failures = []
    for instruction, size in zip(code.body, sizes, strict=True):
        operands = [values[position] for position in instruction.operands]
        match instruction.kernel:
            case "argument":
                value = next(given)
            case "constant":
                value = constant(*instruction.params)
            case "check":
                value, condition, *length = operands
                failures.append(
                    ~(_masked(condition, length[0], True) if length else condition).all()
                )
            case _:
                value = _compute(instruction, operands, size)
        values.append(value if instruction.is_scalar else _resized(value, size))
    return [values[position] for position in code.results], jnp.array(failures, bool).any()


def _constant(constant: Constant) -> Any:
    value = jnp.asarray(constant.value)
    # XLA regroups arithmetic on the constants that it can see, which rounds otherwise.
    return lax.optimization_barrier(value) if value.dtype.kind == "f" else value


def _compute(instruction: Instruction, operands: list[Any], size: int) -> Any:
    params = instruction.params
    call: list[Any] = [instruction.kernel, *operands]
    match call:
        case "map", *_:
            return maps.apply(params[0], operands, instruction.dtype)
        case ("arange",):
            return kernels.arange(size)
        case "full", value:
            return kernels.full(value, size)
        case "gather", values, index:
            return kernels.gather(values, index)
        case "prefix", values, length:
            return _masked(values, length, 0)
        case "slice", values, start, length:
            return kernels.slice(values, start, size, length)
        case "concat", *_:
            return _concat(operands[: len(operands) // 2], operands[len(operands) // 2 :])
        case "scatter", base, index, values, length:
            return kernels.scatter(base, _masked(index, length, MISSING), values)
        case "cumulative_sum", values:
            return kernels.cumulative_sum(values)
        case "differences", sums:
            return jnp.diff(sums)
        case "expand", offsets, length:
            # Padding falls past the real segments, so what is reduced or sorted needs no mask.
            return kernels.expand(_masked(offsets, length, MISSING), size)
        case "counted", sums:
            return kernels.counted(sums, size)
        case "sum", values, parents:
            return kernels.bincount(parents, values, size, differentiable=False)
        case "reduce", values, offsets, parents:
            return kernels.reduce(values, offsets, params[0], parents)
        case "argsort", values, offsets, parents, length:
            return kernels.argsort(values, _masked(offsets, length, 0), params[0], parents)
        case "total", weights, length:
            return _masked(weights, length, 0).sum(dtype=instruction.dtype, keepdims=True)
        case "bincount", index, weights, length:
            bins = _masked(index, length, MISSING)
            return kernels.bincount(bins, weights, size, differentiable=False)
    return getattr(kernels, instruction.kernel)(*operands[:-1], *params, operands[-1])


def _masked(buffer: Array, length: Array, padding: Any) -> Array:
    """Return a buffer with a chosen value in its padding."""
    return jnp.where(kernels.arange(buffer.size) < length, buffer, buffer.dtype.type(padding))


def _concat(buffers: Sequence[Array], lengths: Sequence[Array]) -> Array:
    joined = jnp.zeros(sum(buffer.size for buffer in buffers), buffers[0].dtype)
    start: Any = np.int64(0)
    for buffer, length in zip(buffers, lengths, strict=True):
        joined = lax.dynamic_update_slice(joined, buffer, (start,))
        start = start + length
    return joined


def _resized(buffer: Array, size: int) -> Array:
    if buffer.size == size:
        return buffer
    return lax.pad(buffer, np.zeros((), buffer.dtype), [(0, size - buffer.size, 0)])
