"""The tables through which ``ak.*`` and ``np.*`` calls reach Serrate's operations."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from serrate.array.attrs import inherit
from serrate.array.operands import HoldsLayout
from serrate.backends.deferred import Deferred
from serrate.ir.source_line import at_one_line

Function = TypeVar("Function", bound=Callable[..., Any])

AWKWARD: dict[str, Callable[..., Any]] = {}
"""Operations by Awkward's name for them, such as ``"num"`` or ``"str.upper"``."""

NUMPY: dict[object, Callable[..., Any]] = {}
"""Operations by NumPy function, or by ``(ufunc, method)``; under ``np.ufunc``, every ufunc.

One that returns NotImplemented leaves the call to the fallback.
"""

METHODS: dict[str, Callable[..., Any]] = {}
"""The functions that arrays also have as methods, by name."""


_WRITERS = ("to_json", "to_parquet")

_fallbacks: list[Callable[..., Any]] = []


def fall_back_on(call: Callable[..., Any]) -> None:
    """Register what gets the name, the function and the arguments of a call that has no twin."""
    _fallbacks[:] = [call]


def fall_back(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """Call another library's function with Awkward arrays, and take back those that it returns."""
    return _fallbacks[0](name, function, args, kwargs)


def implements(*numpy_functions: object) -> Callable[[Function], Function]:
    """Register a function to be called in place of some of NumPy's."""

    def register(function: Function) -> Function:
        NUMPY.update(dict.fromkeys(numpy_functions, function))
        return function

    return register


def also_method(function: Function) -> Function:
    """Register a function for the arrays' method of the same name."""
    METHODS[function.__name__] = function
    return function


def call_awkward(
    function: Callable[..., Any],
    array_likes: Sequence[Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    """Run the operation for an Awkward function."""
    name = function.__name__
    name = f"str.{name}" if ".str." in function.__module__ else name

    def restored(argument: Any) -> Any:
        # Awkward has already run through a generator, to find the arrays in it.
        return list(array_likes) if isinstance(argument, Iterator) else argument

    args, kwargs = [*map(restored, args)], {k: restored(v) for k, v in kwargs.items()}
    # A partition's own file, written by Awkward's name, should be as Awkward writes it.
    writes = name in _WRITERS and any(map(_is_deferred, array_likes))
    if name not in AWKWARD or writes or not kwargs.get("highlevel", True):
        return fall_back(f"ak.{name}", function, args, kwargs)
    return AWKWARD[name](*args, **kwargs)


@at_one_line
def call_numpy(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Run the operation for a NumPy function."""
    result = NUMPY[function](*args, **kwargs) if function in NUMPY else NotImplemented
    if result is NotImplemented:
        return fall_back(f"np.{function.__name__}", function, args, kwargs)
    return inherit(result, args)


@at_one_line
def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], **options: Any) -> Any:
    """Run a ufunc."""
    has_numpy_array = False
    for value in inputs:
        if value is None and ufunc in (np.equal, np.not_equal):
            raise TypeError(
                "cannot compare an array with None\nFind missing values with sr.is_none."
            )
        has_numpy_array = has_numpy_array or (isinstance(value, np.ndarray) and value.ndim > 0)
    if has_numpy_array:
        ours = [x for x in inputs if isinstance(x, HoldsLayout)]
        if ours and all(_is_deferred(x) and isinstance(x, numbers.Number) for x in ours):
            # A NumPy array times a number is a NumPy array.
            plain = [np.asarray(x)[()] if isinstance(x, HoldsLayout) else x for x in inputs]
            return getattr(ufunc, method)(*plain, **options)
    if method == "__call__":
        return inherit(NUMPY[np.ufunc](ufunc, *inputs, **options), inputs)
    if (ufunc, method) not in NUMPY:
        raise TypeError(
            f"Serrate does not implement {ufunc.__name__}.{method}\n"
            "Use a reducer, such as sr.sum, or pair items with sr.cartesian."
        )
    return inherit(NUMPY[ufunc, method](*inputs, **options), inputs)


def _is_deferred(value: object) -> bool:
    return isinstance(value, HoldsLayout) and isinstance(value._layout.xp, Deferred)
