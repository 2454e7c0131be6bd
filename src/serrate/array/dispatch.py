"""The tables through which ``ak.*`` and ``np.*`` calls reach Serrate's operations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from serrate.array.attrs import inherit
from serrate.ir.source_line import at_one_line

Function = TypeVar("Function", bound=Callable[..., Any])

AWKWARD: dict[str, Callable[..., Any]] = {}
"""Operations by Awkward's name for them, such as ``"num"`` or ``"str.upper"``."""

NUMPY: dict[object, Callable[..., Any]] = {}
"""Operations by NumPy function, or by ``(ufunc, method)``; under ``np.ufunc``, every ufunc."""


_fallbacks: list[Callable[..., Any]] = []


def fall_back_on(call: Callable[..., Any]) -> None:
    """Register what gets the name, the function and the arguments of a call that has no twin."""
    _fallbacks[:] = [call]


def implements(*numpy_functions: object) -> Callable[[Function], Function]:
    """Register a function to be called in place of some of NumPy's."""

    def register(function: Function) -> Function:
        NUMPY.update(dict.fromkeys(numpy_functions, function))
        return function

    return register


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
    if name not in AWKWARD:
        return _fallbacks[0](f"ak.{name}", function, args, kwargs)
    return AWKWARD[name](*args, **kwargs)


@at_one_line
def call_numpy(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Run the operation for a NumPy function."""
    if function not in NUMPY:
        return _fallbacks[0](f"np.{function.__name__}", function, args, kwargs)
    return inherit(NUMPY[function](*args, **kwargs), args)


@at_one_line
def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], **options: Any) -> Any:
    """Run a ufunc."""
    if ufunc in (np.equal, np.not_equal) and any(value is None for value in inputs):
        raise TypeError("cannot compare an array with None\nFind missing values with sr.is_none.")
    if method == "__call__":
        return inherit(NUMPY[np.ufunc](ufunc, *inputs, **options), inputs)
    if (ufunc, method) not in NUMPY:
        raise TypeError(
            f"Serrate does not implement {ufunc.__name__}.{method}\n"
            "Use a reducer, such as sr.sum, or pair items with sr.cartesian."
        )
    return inherit(NUMPY[ufunc, method](*inputs, **options), inputs)
