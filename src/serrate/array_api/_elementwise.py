"""Elementwise functions. NumPy 2 has nearly all as ufuncs, under the standard's names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from serrate.array.array import Array
from serrate.array_api._shared import as_array, standard
from serrate.operations.elementwise._numbers import converted
from serrate.operations.elementwise.clip import clip as clipped
from serrate.operations.elementwise.imag import imag as imaginary_part
from serrate.operations.elementwise.real import real as real_part
from serrate.operations.elementwise.round import round as rounded
from serrate.operations.elementwise.ufunc import apply_ufunc
from serrate.operations.elementwise.where import where


def _named(name: str, function: Callable[..., Any]) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Apply ``np.{name}`` to each number."
    return standard(function)


def _unary(name: str) -> Callable[..., Array]:
    def function(x: Array, /) -> Array:
        result: Array = apply_ufunc(getattr(np, name), x)
        return result

    return _named(name, function)


def _binary(name: str) -> Callable[..., Array]:
    def function(x1: Array, x2: Array, /) -> Array:
        result: Array = apply_ufunc(getattr(np, name), x1, x2)
        return result

    return _named(name, function)


@standard
def clip(x: Array, /, min: float | Array | None = None, max: float | Array | None = None) -> Array:
    """Limit each number to a range. The result has the dtype of ``x``."""
    dtype = as_array(x).dtype
    if dtype.kind == "c":
        raise TypeError("cannot clip complex numbers, which have no order\nClip their parts.")
    return converted(clipped(x, min, max), dtype)


@standard
def expm1(x: Array, /) -> Array:
    """Return ``exp(x) - 1``, without losing digits near zero."""
    result: Array = apply_ufunc(np.expm1, x)
    x = as_array(x)
    if x.dtype.kind != "c":
        return result
    # NumPy's loop lacks the standard's cases for complex zeros and infinities; its exp has them.
    return where(isfinite(x) & (x != 0), result, exp(x) - 1)


@standard
def floor_divide(x1: Array, x2: Array, /) -> Array:
    """Return each quotient rounded down; with an infinite operand, the quotient itself."""
    operands = [x if np.isscalar(x) else as_array(x) for x in (x1, x2)]
    quotients: Array = apply_ufunc(np.floor_divide, *operands)
    return quotients


@standard
def imag(x: Array, /) -> Array:
    """Return the imaginary part of each number."""
    return imaginary_part(x)


@standard
def real(x: Array, /) -> Array:
    """Return the real part of each number."""
    return real_part(x)


@standard
def round(x: Array, /) -> Array:
    """Round each number to an integer, and halves to the even one."""
    return rounded(x)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
ceil = _unary("ceil")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
floor = _unary("floor")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
not_equal = _binary("not_equal")
pow = _binary("pow")
remainder = _binary("remainder")
subtract = _binary("subtract")
