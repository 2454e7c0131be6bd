"""The primitives in JAX, one compiled call each. They work under JAX's transformations."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY, failed_details
from serrate.backends.jax.support import computes, has_kernel, holds, library
from serrate.backends.nplike import Buffer, NumpyLike, Scalar, Value
from serrate.ir.failure import Failure
from serrate.ir.functions import DType
from serrate.ir.opaque import Opaque
from serrate.ir.primitive import PRIMITIVES, Params

_SELECTIONS = frozenset({"where", "cast", "bitcast", "maximum", "minimum", "fmax", "fmin"})
"""The maps that pass values on, rather than compute with them."""


class Jax(NumpyLike):
    """Buffers are JAX arrays or tracers; those of a dtype that JAX lacks are NumPy arrays.

    Scalars are on the host, unless they are traced.
    """

    name = "jax"

    def length(self, buffer: Buffer) -> Scalar:
        return len(buffer)

    def same(self, first: Value, second: Value) -> bool:
        return first is second or (not _any_traced(first, second) and NUMPY.same(first, second))

    def known(self, count: Scalar) -> int | None:
        return None if _any_traced(count) else int(count)

    def constant(self, table: NDArray[Any]) -> Buffer:
        if not holds(table.dtype):
            return NUMPY.constant(table)
        with _scope() as jax:
            return jax.device_put(table)

    def primitive(self, name: str, *args: Value, params: Params = (), length: Any = None) -> Value:
        primitive = PRIMITIVES[name]
        size = {"size": _size(length)} if primitive.takes_length else {}
        if computes(name, map(self.dtype, args)) and has_kernel(name):
            named = dict(zip(primitive.parameters, params, strict=True))
            return _run(name, *args, **named, **size)
        in_numpy = functools.partial(NUMPY.primitive, name, params=params, length=size.get("size"))
        return self._on_host(in_numpy, *args)

    def arange(self, length: Scalar) -> Buffer:
        return self.constant(NUMPY.arange(_size(length)))

    def full(self, length: Scalar, value: Scalar) -> Buffer:
        if _any_traced(value):
            return _run("full", value, size=_size(length))
        return self.constant(NUMPY.full(_size(length), value))

    def apply(self, function: str, operands: Sequence[Value], dtype: DType) -> Value:
        if all(isinstance(operand, np.generic) for operand in operands):
            return NUMPY.apply(function, operands, dtype)
        if not computes(function, [dtype, *(operand.dtype for operand in operands)]):
            return self._on_host(lambda *x: NUMPY.apply(function, x, dtype), *operands)
        return _call(_map, operands, name=function, dtype=dtype)

    def slice(self, values: Buffer, start: Scalar, length: Scalar) -> Buffer:
        if self.same(start, 0) and _size(length) == len(values):
            return values
        return super().slice(values, start, length)

    def item(self, values: Buffer, position: Scalar) -> Scalar:
        if not holds(values.dtype):
            return NUMPY.item(values, position)
        found = _run("item", values, position)
        return found if _any_traced(found) else np.asarray(found)[()]

    def check(self, value: Value, condition: Value, failure: Failure, *details: Value) -> Value:
        if _any_traced(condition):
            raise TypeError(
                f"jax.jit hides values that must be checked for this: {failure.message}\n"
                "Compute indexes and lengths outside the jitted function."
            )
        holding = np.asarray(condition)
        if not holding.all():
            raise failure.error(failed_details(holding, [_primal(detail) for detail in details]))
        return value

    def call(self, opaque: Opaque, *buffers: Buffer) -> Sequence[Buffer]:
        return [self.constant(result) for result in opaque(*map(_to_host, buffers))]

    def _on_host(self, function: Callable[..., Any], *values: Value) -> Buffer:
        return self.constant(function(*map(_to_host, values)))


def reshaped(array: Any, shape: tuple[int, ...]) -> Any:
    """Return a JAX array in another shape, with its 64 bits even where those are disabled."""
    with _scope(array):
        return array.reshape(shape)


def _any_traced(*values: Value) -> bool:
    tracer = library().core.Tracer
    return any(isinstance(value, tracer) for value in values)


def _size(length: Scalar) -> int:
    if _any_traced(length):
        raise TypeError(
            "a length depends on values that jax.jit is tracing\n"
            "Select items outside the jitted function, or mask them with sr.where."
        )
    return int(length)


def _to_host(value: Value) -> Any:
    if _any_traced(value):
        raise TypeError(
            f"this step runs on the host, where JAX cannot trace its {value.dtype} values\n"
            "Move it out of the transformed function."
        )
    return np.asarray(value)[()]


def _primal(value: Value) -> Any:
    """Return a value on the host, even one that is being differentiated."""
    return _to_host(library().lax.stop_gradient(value) if _any_traced(value) else value)


@contextlib.contextmanager
def _scope(*operands: Value) -> Iterator[Any]:
    """Allow 64-bit types, and keep a result concrete under ``jit`` if its operands are."""
    jax = library()
    staging = contextlib.nullcontext() if _any_traced(*operands) else jax.core.eval_context()
    with jax.enable_x64(True), staging:
        yield jax


def _run(kernel: str, *operands: Value, **static: Any) -> Value:
    from serrate.backends.jax import kernels

    return _call(getattr(kernels, kernel), operands, **static)


def _call(function: Callable[..., Any], operands: Sequence[Value], **static: Any) -> Value:
    narrow = _any_traced(*operands) and not library().config.jax_enable_x64
    with _scope(*operands):
        return _compiled(function, narrow, *static.items())(*operands)


@functools.lru_cache(maxsize=1024)
def _compiled(function: Callable[..., Any], narrow: bool, *static: tuple[str, Any]) -> Any:
    from serrate.backends.jax.derivatives import with_wide_derivatives

    compiled = library().jit(functools.partial(function, **dict(static)))
    return with_wide_derivatives(compiled) if narrow else compiled


def _map(*operands: Value, name: str, dtype: DType) -> Value:
    from serrate.backends.jax import maps
    from serrate.backends.jax.derivatives import with_finite_slopes

    def plain(*arrays: Value) -> Value:
        return maps.apply(name, arrays, dtype)

    has_slopes = dtype.kind == "f" and name not in _SELECTIONS
    return (with_finite_slopes(plain) if has_slopes else plain)(*operands)


JAX = Jax()
