"""The derivatives of the elementwise functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from serrate.backends.nplike import Value
from serrate.backends.tracer import TYPETRACER as xp  # noqa: N811
from serrate.ir.node import Node

FLAT = frozenset({"ceil", "floor", "floor_divide", "heaviside", "rint", "sign", "spacing", "trunc"})
"""Functions of real numbers whose slope is zero wherever they have one."""

_add, _subtract, _times, _over = xp.add, xp.subtract, xp.multiply, xp.divide
_negative, _square, _sqrt, _exp, _exp2, _log = (
    functools.partial(xp.map, name) for name in ("negative", "square", "sqrt", "exp", "exp2", "log")
)
_LN2, _LN10 = math.log(2), math.log(10)


def _sign(x: Value) -> Value:
    """Return 1 at zero too, so that ``copysign(f(abs(x)), x)`` keeps its slope there."""
    return xp.map("copysign", 1.0, x)


def _ratio(x: Value, y: Value) -> Value:
    """Return a quotient that is zero at the origin, where a length or an angle has no slope."""
    return xp.where(xp.equal(x, 0), 0, _over(x, y))


def _one_less_square(x: Value) -> Value:
    return _times(_subtract(1, x), _add(1, x))


def _arctan2(_: Value, a: Value, b: Value) -> Sequence[Value]:
    squared = _add(_square(a), _square(b))
    return _ratio(b, squared), _ratio(_negative(a), squared)


def _power(y: Value, a: Value, b: Value) -> Sequence[Value]:
    return scaled(b, xp.map("power", a, _subtract(b, 1))), scaled(y, _log(a))


# Each takes the result and the operands, and gives the slope for each operand.
_SLOPES: dict[str, Callable[..., Sequence[Value]]] = {
    "absolute": lambda y, x: [_sign(x)],
    "arccos": lambda y, x: [_over(-1, _sqrt(_one_less_square(x)))],
    "arccosh": lambda y, x: [_over(1, _sqrt(_negative(_one_less_square(x))))],
    "arcsin": lambda y, x: [_over(1, _sqrt(_one_less_square(x)))],
    "arcsinh": lambda y, x: [_over(1, xp.map("hypot", x, 1))],
    "arctan": lambda y, x: [_over(1, _add(1, _square(x)))],
    "arctan2": _arctan2,
    "arctanh": lambda y, x: [_over(1, _one_less_square(x))],
    "cbrt": lambda y, x: [_over(1 / 3, _square(y))],
    "copysign": lambda y, a, b: [_times(_sign(a), _sign(b)), None],
    "cos": lambda y, x: [_negative(xp.map("sin", x))],
    "cosh": lambda y, x: [xp.map("sinh", x)],
    "deg2rad": lambda y, x: [math.pi / 180],
    "divide": lambda y, a, b: [_over(1, b), _negative(_over(y, b))],
    "exp": lambda y, x: [y],
    "exp2": lambda y, x: [_times(y, _LN2)],
    "expm1": lambda y, x: [_exp(x)],
    "fmod": lambda y, a, b: [1, xp.map("rint", _over(_subtract(y, a), b))],
    "hypot": lambda y, a, b: [_ratio(a, y), _ratio(b, y)],
    "ldexp": lambda y, a, b: [xp.map("ldexp", 1.0, b), None],
    "log": lambda y, x: [_over(1, x)],
    "log10": lambda y, x: [_over(1 / _LN10, x)],
    "log1p": lambda y, x: [_over(1, _add(1, x))],
    "log2": lambda y, x: [_over(1 / _LN2, x)],
    "logaddexp": lambda y, a, b: [_exp(_subtract(a, y)), _exp(_subtract(b, y))],
    "logaddexp2": lambda y, a, b: [_exp2(_subtract(a, y)), _exp2(_subtract(b, y))],
    "multiply": lambda y, a, b: [b, a],
    "nextafter": lambda y, a, b: [1, None],
    "power": _power,
    "rad2deg": lambda y, x: [180 / math.pi],
    "reciprocal": lambda y, x: [_negative(_square(y))],
    "sin": lambda y, x: [xp.map("cos", x)],
    "sinh": lambda y, x: [xp.map("cosh", x)],
    "sqrt": lambda y, x: [_over(0.5, y)],
    "square": lambda y, x: [_times(2, x)],
    "tan": lambda y, x: [_add(1, _square(y))],
    "tanh": lambda y, x: [_one_less_square(y)],
}
_ALIASES = {
    "degrees": "rad2deg",
    "fabs": "absolute",
    "float_power": "power",
    "radians": "deg2rad",
    "remainder": "fmod",
}


def scaled(first: Value, second: Value) -> Value:
    """Return a product in which zero wins, even against infinity and NaN.

    So what lies under a mask, or beside an empty list, never reaches a gradient.
    """
    is_zero = xp.logical_or(xp.equal(first, 0), xp.equal(second, 0))
    return xp.where(is_zero, 0, _times(first, second))


def through_map(node: Node, cotangent: Node) -> Sequence[Node | None]:
    """Return what a map's cotangent adds to each operand's, item by item, or None for nothing."""
    (function,), operands = node.params, node.args
    match function:
        case "add" | "cast" | "conjugate" | "positive" | "real":
            return [cotangent] * len(operands)
        case "negative":
            return [_negative(cotangent)]
        case "subtract":
            return [cotangent, _negative(cotangent)]
        case "where":
            return [None, *_routed(operands[0], cotangent)]
        case "maximum" | "minimum" | "fmax" | "fmin":
            return _routed(xp.equal(node, operands[0]), cotangent)
        case "bitcast" | "imag":
            return [None]
    slopes = _SLOPES[_ALIASES.get(function, function)](node, *operands)
    return [None if slope is None else scaled(cotangent, slope) for slope in slopes]


def _routed(to_first: Node, cotangent: Node) -> list[Node]:
    return [xp.where(to_first, cotangent, 0), xp.where(to_first, 0, cotangent)]
