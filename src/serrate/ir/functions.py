"""The functions that ``map`` nodes apply to each item, and the reducers of ``reduce`` nodes.

NumPy defines their dtypes and their values, and every backend is tested against `evaluate`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

DType = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INDEX: DType = np.dtype(np.int64)
FLOAT: DType = np.dtype(np.float64)

UFUNCS: dict[str, np.ufunc] = {
    ufunc.__name__: ufunc
    for ufunc in vars(np).values()
    if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and ufunc.signature is None
}

FUNCTIONS = frozenset({*UFUNCS, "where", "cast", "bitcast", "real", "imag", "complex"})

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})

REDUCERS = ("sum", "prod", "min", "max", "argmin", "argmax")

_WIDEST: dict[str, DType] = {
    "b": INDEX,
    "i": INDEX,
    "u": np.dtype(np.uint64),
    "f": FLOAT,
    "c": np.dtype(np.complex128),
}
_WEAK_SAMPLES: dict[object, object] = {int: 0, float: 0.0, complex: 0j}


@functools.cache
def signature(function: str, operands: tuple[DType | type, ...]) -> tuple[DType, ...]:
    """Return the dtype that each operand is cast to, then the dtype of the result.

    The types ``int``, ``float`` and ``complex`` stand for Python scalars, which promote weakly.
    """
    if all(isinstance(operand, type) for operand in operands):
        operands = tuple(map(np.dtype, operands))
    if function in UFUNCS:
        return UFUNCS[function].resolve_dtypes((*operands, None))
    samples: list[Any] = [_WEAK_SAMPLES[x] if isinstance(x, type) else x for x in operands]
    if function == "where":
        common = np.result_type(*samples[1:])
        return (BOOL, common, common, common)
    common = np.result_type(*samples)
    if function == "complex":
        both = np.result_type(common, np.complex64)
        return (np.finfo(both).dtype, np.finfo(both).dtype, both)
    return (common, np.zeros((), common).real.dtype)


@np.errstate(all="ignore")
def evaluate(function: str, operands: Sequence[Any], dtype: DType) -> Any:
    """Apply a function to NumPy arrays and scalars that already have its operand dtypes."""
    return evaluate_unguarded(function, operands, dtype)


def evaluate_unguarded(function: str, operands: Sequence[Any], dtype: DType) -> Any:
    """Like `evaluate`, for a caller that has silenced NumPy's floating-point warnings itself."""
    match function:
        case "where":
            return np.where(*operands)[()]
        case "cast":
            return _cast(operands[0], dtype)
        case "bitcast":
            return operands[0].view(dtype)
        case "real" | "imag":
            return getattr(operands[0], function).copy()
        case "complex":
            result = np.empty(np.broadcast(*operands).shape, dtype)
            result.real, result.imag = operands
            return result[()]
        case "power" if dtype.kind == "i":
            # NumPy raises on a negative exponent. A map may never raise, so a check does that.
            return np.power(operands[0], np.maximum(operands[1], dtype.type(0)))
        case _:
            return UFUNCS[function](*operands)


def sum_dtype(dtype: DType) -> DType:
    """Return the dtype in which sums and products of a dtype accumulate."""
    return _WIDEST.get(dtype.kind, dtype)


def reduced_dtype(reducer: str, dtype: DType) -> DType:
    """Return the dtype that a reducer gives."""
    if reducer in ("sum", "prod"):
        return sum_dtype(dtype)
    return dtype if reducer in ("min", "max") else INDEX


def identity(reducer: str, dtype: DType) -> Any:
    """Return what a reducer gives for no items. Booleans and real numbers only."""
    if reducer in ("sum", "prod"):
        return dtype.type(reducer == "prod")
    smallest = reducer.endswith("max")
    if dtype == BOOL:
        return np.bool_(not smallest)
    if dtype.kind == "f":
        return dtype.type(-np.inf if smallest else np.inf)
    return dtype.type(np.iinfo(dtype).min if smallest else np.iinfo(dtype).max)


def _cast(value: Any, dtype: DType) -> Any:
    if value.dtype.kind == "c" and dtype.kind not in "bc":
        value = value.real
    if value.dtype.kind == "f" and dtype.kind in "iu":
        return _truncate(value, dtype)
    return value.astype(dtype)


def _truncate(value: Any, dtype: DType) -> Any:
    """Cast floats to integers, with one answer on every machine where C has none.

    The value goes through int64 and wraps. NaN and what int64 cannot hold give its minimum.
    """
    wide = value.astype(FLOAT)
    result = np.where(np.abs(wide) < 2.0**63, wide, -(2.0**63)).astype(INDEX).astype(dtype)
    if dtype == np.uint64:
        result = np.where((wide >= 2.0**63) & (wide < 2.0**64), wide.astype(dtype), result)
    return result[()]
