"""The exact elementwise functions, each as `serrate.ir.functions` defines it. None traps."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from serrate.backends.cpu.llvm.emitter import Value, Variable
from serrate.ir.functions import BOOL, FLOAT, INDEX, DType


def apply(function: str, operands: Sequence[Value], dtype: DType) -> Value:
    """Return one of `serrate.compiler.inlining.EXACT_FUNCTIONS` of some values."""
    if function == "cast":
        return cast(operands[0], dtype)
    if function == "bitcast":
        return operands[0].convert("bitcast", dtype)
    return _FUNCTIONS[function](*operands)


def cast(x: Value, dtype: DType) -> Value:
    """Return a value converted to a dtype."""
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return x.differs(0)
    wider, signed = dtype.itemsize > x.dtype.itemsize, x.dtype.kind == "i"
    if x.dtype.kind == "f":
        if dtype.kind == "f":
            return x.convert("fpext" if wider else "fptrunc", dtype)
        return _truncate(cast(x, FLOAT), dtype)
    if dtype.kind == "f":
        return x.convert("sitofp" if signed else "uitofp", dtype)
    if wider or x.dtype == BOOL:
        return x.convert("sext" if signed else "zext", dtype)
    return x.convert("bitcast" if dtype.itemsize == x.dtype.itemsize else "trunc", dtype)


def _truncate(x: Value, dtype: DType) -> Value:
    held = (x.intrinsic("fabs") < 2.0**63).select(x, -(2.0**63))
    result = cast(held.convert("fptosi", INDEX), dtype)
    if dtype == np.uint64:
        return ((x >= 2.0**63) & (x < 2.0**64)).select(x.convert("fptoui", dtype), result)
    return result


def _is_float(x: Value) -> bool:
    return x.dtype.kind == "f"


def _negative(x: Value) -> Value:
    return x.code.emit(x.dtype, f"fneg {x}", x.lanes) if _is_float(x) else x.like(0) - x


def _absolute(x: Value) -> Value:
    if _is_float(x):
        return x.intrinsic("fabs")
    return (x < 0).select(_negative(x), x) if x.dtype.kind == "i" else x


def _sign(x: Value) -> Value:
    unsigned = (x > 0).select(1, x.equals(0).select(0, x))
    return unsigned if x.dtype.kind == "u" else (x < 0).select(-1, unsigned)


def _rounding(name: str) -> Callable[[Value], Value]:
    return lambda x: x.intrinsic(name) if _is_float(x) else x


def _safe_divisor(y: Value) -> Value:
    """The CPU traps on zero, and on -1 under the smallest integer."""
    traps = y.equals(0) | y.equals(-1) if y.dtype.kind == "i" else y.equals(0)
    return traps.select(1, y)


def _rounds_up(rest: Value, y: Value) -> Value:
    return rest.differs(0) & ((rest ^ y) < 0)


def _floor_divide(x: Value, y: Value) -> Value:
    divisor = _safe_divisor(y)
    quotient = x / divisor
    if x.dtype.kind == "i":
        quotient = quotient - cast(_rounds_up(x % divisor, y), x.dtype)
        quotient = y.equals(-1).select(_negative(x), quotient)
    return y.equals(0).select(0, quotient)


def _remainder(x: Value, y: Value) -> Value:
    rest = x % _safe_divisor(y)
    return _rounds_up(rest, y).select(rest + y, rest) if x.dtype.kind == "i" else rest


def _power(x: Value, y: Value) -> Value:
    result, base, exponent = Variable(x.like(1)), Variable(x), Variable(y.at_least(0))
    with x.code.repeat(lambda: (exponent.value > 0).bits().differs(0)):
        result.value *= (exponent.value & 1).differs(0).select(base.value, 1)
        base.value *= base.value
        exponent.value >>= 1
    return result.value


def _right_shift(x: Value, y: Value) -> Value:
    bits = 8 * x.dtype.itemsize
    return y.below(bits).select(x >> y, x >> (bits - 1) if x.dtype.kind == "i" else 0)


def _isinf(x: Value) -> Value:
    return x.intrinsic("fabs").equals(math.inf) if _is_float(x) else x.like(False, BOOL)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "add": lambda x, y: x | y if x.dtype == BOOL else x + y,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "power": _power,
    "negative": _negative,
    "positive": lambda x: x,
    "absolute": _absolute,
    "fabs": _absolute,
    "sign": _sign,
    "square": lambda x: x * x,
    "reciprocal": lambda x: x.like(1) / x,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "copysign": lambda x, y: x.intrinsic("copysign", y),
    "signbit": lambda x: x.convert("bitcast", np.dtype(f"i{x.dtype.itemsize}")) < 0,
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "rint")},
    "isnan": lambda x: x.differs(x),
    "isinf": _isinf,
    "isfinite": lambda x: x.intrinsic("fabs") < math.inf if _is_float(x) else x.equals(x),
    "minimum": lambda x, y: ((x < y) | x.differs(x)).select(x, y),
    "maximum": lambda x, y: ((x > y) | x.differs(x)).select(x, y),
    "equal": lambda x, y: x.equals(y),
    "not_equal": lambda x, y: x.differs(y),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "logical_and": lambda x, y: cast(x, BOOL) & cast(y, BOOL),
    "logical_or": lambda x, y: cast(x, BOOL) | cast(y, BOOL),
    "logical_xor": lambda x, y: cast(x, BOOL) ^ cast(y, BOOL),
    "logical_not": lambda x: ~cast(x, BOOL),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "left_shift": lambda x, y: y.below(8 * x.dtype.itemsize).select(x << y, 0),
    "right_shift": _right_shift,
    "where": Value.select,
}
