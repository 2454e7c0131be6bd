"""Python's operators, as NumPy ufuncs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from serrate.array.awkward_probes import taking_over_operators
from serrate.array.dispatch import call_ufunc

Operand = TypeVar("Operand")

OPERATOR_NAMES: dict[np.ufunc, tuple[str, ...]] = {
    np.add: ("__add__", "__radd__"),
    np.subtract: ("__sub__", "__rsub__"),
    np.multiply: ("__mul__", "__rmul__"),
    np.divide: ("__truediv__", "__rtruediv__"),
    np.floor_divide: ("__floordiv__", "__rfloordiv__"),
    np.remainder: ("__mod__", "__rmod__"),
    np.power: ("__pow__", "__rpow__"),
    np.bitwise_and: ("__and__", "__rand__"),
    np.bitwise_or: ("__or__", "__ror__"),
    np.bitwise_xor: ("__xor__", "__rxor__"),
    np.left_shift: ("__lshift__", "__rlshift__"),
    np.right_shift: ("__rshift__", "__rrshift__"),
    np.equal: ("__eq__", "__eq__"),
    np.not_equal: ("__ne__", "__ne__"),
    np.less: ("__lt__", "__gt__"),
    np.less_equal: ("__le__", "__ge__"),
    np.greater: ("__gt__", "__lt__"),
    np.greater_equal: ("__ge__", "__le__"),
    np.negative: ("__neg__",),
    np.positive: ("__pos__",),
    np.absolute: ("__abs__",),
    np.invert: ("__invert__",),
}
"""For each ufunc, the behaviour method to look for on its first operand, and on its second."""


class _Method(Protocol):
    """To a type checker, an operator that gives an object of the class that it is called on."""

    def __get__(self, operand: Operand, owner: object, /) -> Callable[..., Operand]: ...


def _operator(ufunc: np.ufunc, reflected: bool = False) -> _Method:
    def method(*operands: Any) -> Any:
        return call_ufunc(ufunc, "__call__", operands[::-1] if reflected else operands)

    return cast(_Method, method)


def _pair(ufunc: np.ufunc) -> tuple[_Method, _Method]:
    return _operator(ufunc), _operator(ufunc, reflected=True)


class Operators:
    """A mixin of operators. It has no in-place ones, so ``x += 1`` rebinds ``x``."""

    __slots__ = ()

    __add__, __radd__ = _pair(np.add)
    __sub__, __rsub__ = _pair(np.subtract)
    __mul__, __rmul__ = _pair(np.multiply)
    __truediv__, __rtruediv__ = _pair(np.divide)
    __floordiv__, __rfloordiv__ = _pair(np.floor_divide)
    __mod__, __rmod__ = _pair(np.remainder)
    __divmod__, __rdivmod__ = cast("tuple[Any, Any]", _pair(np.divmod))  # These give two arrays.
    __matmul__, __rmatmul__ = _pair(np.matmul)
    __pow__, __rpow__ = _pair(np.power)
    __and__, __rand__ = _pair(np.bitwise_and)
    __or__, __ror__ = _pair(np.bitwise_or)
    __xor__, __rxor__ = _pair(np.bitwise_xor)
    __lshift__, __rlshift__ = _pair(np.left_shift)
    __rshift__, __rrshift__ = _pair(np.right_shift)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)  # type: ignore[assignment]
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)
    __hash__ = None  # type: ignore[assignment]

    @taking_over_operators
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return call_ufunc(ufunc, method, inputs, **options)
