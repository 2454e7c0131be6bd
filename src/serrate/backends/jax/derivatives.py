"""How JAX's own transformations differentiate the primitives of eager arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero, linear_call


def with_finite_slopes(function: Callable[..., Array]) -> Callable[..., Array]:
    """Wrap a real elementwise function so that its derivatives are always finite.

    The arbitrary values under a mask get a cotangent of zero, and zero times an infinite slope
    would put NaN in the gradient. Testing for a zero cotangent instead would not be linear, and so
    would rule out forward mode.
    """

    def rule(operands: Sequence[Array], tangents: Sequence[Any]) -> tuple[Array, Array]:
        def slope(position: int) -> Array:
            def along(moved: Array) -> Array:
                return function(*operands[:position], moved, *operands[position + 1 :])

            start = operands[position]
            return jnp.nan_to_num(jax.jvp(along, [start], [jnp.ones_like(start)])[1])

        result = wrapped(*operands)
        terms = [slope(k) * x for k, x in enumerate(tangents) if _moves(x)]
        return result, sum(terms, jnp.zeros_like(result))

    wrapped = jax.custom_jvp(lambda *operands: function(*operands))
    wrapped.defjvp(rule, symbolic_zeros=True)
    return wrapped


def with_wide_derivatives(function: Callable[..., Array]) -> Callable[..., Array]:
    """Wrap a function so that its derivatives keep 64-bit types.

    JAX may differentiate it after the call has returned, when 64-bit types are disabled again.
    """

    def rule(operands: Sequence[Array], tangents: Sequence[Any]) -> tuple[Array, Any]:
        moving = {k: x for k, x in enumerate(tangents) if _moves(x)}
        with jax.enable_x64(True):
            result = wrapped(*operands)
            if result.dtype.kind not in "fc":
                return result, np.zeros(result.shape, jax.dtypes.float0)
            if not moving:
                return result, jnp.zeros_like(result)
            return result, _tangent(function, [*map(jnp.asarray, operands)], moving)

    # The lambda hides default arguments, which JAX would pass to the rule as operands.
    wrapped = jax.custom_jvp(lambda *operands: function(*operands))
    wrapped.defjvp(rule, symbolic_zeros=True)
    return wrapped


def _moves(tangent: Any) -> bool:
    return not isinstance(tangent, SymbolicZero) and tangent.dtype != jax.dtypes.float0


def _tangent(
    function: Callable[..., Array], operands: list[Array], tangents: dict[int, Array]
) -> Any:
    """Return a result's tangent, from those of the operands at some positions."""
    positions = list(tangents)

    def around(point: list[Array]) -> tuple[Callable[[dict[int, Array]], Array], dict[int, Array]]:
        def partial(moved: dict[int, Array]) -> Array:
            return function(*(moved.get(k, x) for k, x in enumerate(point)))

        return partial, {k: point[k] for k in positions}

    def forward(point: list[Array], change: dict[int, Array]) -> Any:
        partial, start = around(point)
        with jax.enable_x64(True):
            return jax.jvp(partial, [start], [change])[1]

    def backward(point: list[Array], cotangent: Array) -> Any:
        with jax.enable_x64(True):
            return jax.vjp(*around(point))[1](cotangent)[0]

    return linear_call(forward, backward, operands, tangents)
