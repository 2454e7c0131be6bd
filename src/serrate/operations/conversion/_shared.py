"""What the conversions to and from NumPy, CuPy and JAX have in common."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.backends.lookup import backend_of
from serrate.backends.registry import usable_backend
from serrate.interop.backend_arrays import from_arraylib, to_arraylib
from serrate.layouts.layout import Layout, Record

_POLICIES = ("error", "promote", "pass-through")


def eager_layout(array: ArrayLike, function: str) -> Layout:
    """Return the layout for a function that needs values. A number counts as one row."""
    layout, is_item = as_operand(array)
    holder = array if isinstance(array, Array) and array._layout is layout else Array(layout)
    layout = holder._eager(f"pass a lazy array to {function}", f"sr.{function}(array.compute())")
    if is_item and isinstance(layout, Record):
        raise TypeError(f"{function} needs an array, but got one record\nPass an array of records.")
    return layout


def from_library(array: Any, library: str, primitive_policy: str) -> Array:
    """Return an array of one library as an eager array on that library's backend."""
    if primitive_policy not in _POLICIES:
        known = ", ".join(map(repr, _POLICIES))
        raise ValueError(f"primitive_policy cannot be {primitive_policy!r}\nUse one of: {known}.")
    backend = None if isinstance(array, HoldsLayout) else backend_of(array)
    if backend is None or backend.name != library:
        raise TypeError(
            f"from_{library} needs a {library} array, but got {type(array).__name__}\n"
            f"Use sr.to_backend(array, {library!r}), which takes any kind."
        )
    if array.dtype == object:
        raise TypeError(
            "an array cannot hold items of dtype object\nUse sr.Array(array.tolist()) instead."
        )
    if not array.shape and primitive_policy == "error":
        raise TypeError(
            f"from_{library} needs an array, but got a single value\n"
            'Pass primitive_policy="promote" for an array of one row.'
        )
    return Array(from_arraylib(array, backend))


def to_library(array: ArrayLike, library: str, allow_missing: bool = False) -> Any:
    """Return an eager, rectangular array as one library's."""
    layout = eager_layout(array, f"to_{library}")
    return to_arraylib(layout, usable_backend(library), allow_missing)
