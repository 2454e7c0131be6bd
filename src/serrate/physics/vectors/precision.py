"""Working in float64 where float32 would cancel, and rounding once at the end.

The energy and momentum of a fast particle agree in their first digits, so ``t*t - p*p`` in float32
is mostly rounding error. The product of two float32 numbers is exact in float64. Results keep the
dtype of the inputs, and in a fused loop the wider values never leave the registers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from serrate.physics._values import as_value, converted, is_array
from serrate.physics.vectors.stored import ENERGY_SIGN, Vectors, dimension, energy_sign, item_type

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def dtype_of(value: Any) -> np.dtype[Any]:
    """Return the dtype of a number or of an array's numbers. With no numbers, it is float64."""
    if not is_array(value):
        return np.asarray(value).dtype
    return np.dtype(getattr(item_type(value), "dtype", np.float64))


def in_float64(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function of vectors, numbers and tuples of those, so that it sees them widened.

    It returns numbers or a list of them. They are rounded to float32 if that is all that it read.
    """

    @functools.wraps(function)
    def wrapper(*args: Any) -> Any:
        seen: list[np.dtype[Any]] = []
        untyped: Any = function
        result = untyped(*[_widened(argument, seen) for argument in args])
        dtype = np.result_type(*seen) if seen else np.dtype(np.float64)
        if dtype.kind != "f" or dtype.itemsize >= 8:
            return result
        if isinstance(result, list):
            return [converted(part, dtype.type) for part in result]
        return converted(result, dtype.type)

    return wrapper  # type: ignore[return-value]


def _widened(value: Any, seen: list[np.dtype[Any]]) -> Any:
    """Return an argument in 64 bits, and note the dtypes that it had."""
    if isinstance(value, tuple):
        return tuple(_widened(item, seen) for item in value)
    if dimension(value):
        return _WideVectors(value, seen)
    if type(value) in (int, float) or value is None:  # As in NumPy, these set no dtype.
        return value
    value = value if isinstance(value, np.generic) else as_value(value)
    seen.append(dtype := dtype_of(value))
    if dtype.itemsize >= 8:
        return value
    return converted(value, np.float64 if dtype.kind == "f" else np.int64)


class _WideVectors:
    """Stands for vectors in the functions of `coordinates`, and widens the fields they read."""

    def __init__(self, vectors: Vectors, seen: list[np.dtype[Any]]) -> None:
        self._vectors, self._seen, self._sign = vectors, seen, energy_sign(vectors)
        self._dimension, self._is_momentum = vectors._dimension, vectors._is_momentum
        self.type = vectors.type
        self.fields = vectors.fields if self._sign is None else [*vectors.fields, ENERGY_SIGN]

    def __getitem__(self, field: str) -> Any:
        return self._sign if field == ENERGY_SIGN else _widened(self._vectors[field], self._seen)
