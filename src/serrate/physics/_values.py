"""Values that are arrays, or else plain numbers that are known while tracing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

import serrate.namespace as sr

Value: TypeAlias = Any
"""A Serrate array, or a Python or NumPy scalar."""

_KINDS = {"b": "int", "i": "int", "u": "int", "f": "real"}


def is_array(value: Value) -> bool:
    """Return whether a value differs from item to item, or is not known yet."""
    return isinstance(value, sr.Array)


def as_value(given: Any) -> Value:
    """Return a scalar as Python's own, and any other library's array as Serrate's."""
    if isinstance(given, np.generic | np.ndarray) and not given.ndim:
        return given.item()
    is_scalar = given is None or isinstance(given, str | bytes | int | float | complex)
    return given if is_scalar or is_array(given) else sr.Array(given)


def kind_of(value: Value) -> str:
    """Return ``"real"``, ``"int"`` or ``"string"``, or else the name of the value's type."""
    if not is_array(value):
        kinds = {float: "real", int: "int", str: "string"}
        named = (kind for cls, kind in kinds.items() if isinstance(value, cls))
        return next(named, type(value).__name__)
    items = value.type.content if value.ndim else value.type
    if items.holds_strings:
        return "string"
    while len(items.children) == 1 and not items.fields:
        (items,) = items.children
    if (
        str(items) == "unknown"
    ):  # Lists with nothing in them; an int will do wherever a number will.
        return "int"
    return _KINDS.get(items.dtype.kind if hasattr(items, "dtype") else "", str(items))


def converted(value: Value, dtype: type[np.generic]) -> Value:
    """Return a value in a dtype, wrapping integers that it cannot hold."""
    if is_array(value):
        return sr.values_astype(value, dtype, including_unknown=True)
    return np.asarray(value).astype(dtype)[()]


def where(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Choose as `sr.where` does, but leave no trace of a condition that is already known."""
    if is_array(condition):
        return sr.where(condition, if_true, if_false)
    return if_true if condition else if_false


def column(table: Sequence[Any] | np.ndarray[Any, Any], rows: Value) -> Value:
    """Return a table's entry for each item, or just one if all are the same."""
    entries = np.asarray(table)
    if not is_array(rows):
        return entries[rows]
    if entries.tobytes() == entries[:1].tobytes() * len(entries):
        return entries[0]
    return sr.take(entries, rows, mode="clip")


def broadcast(values: Sequence[Value]) -> list[Value]:
    """Return values with one structure for all the arrays among them."""
    arrays = [value for value in values if is_array(value)]
    if len(arrays) < 2 or not any(array.ndim for array in arrays):
        return list(values)
    results = iter(sr.broadcast_arrays(*arrays))
    return [next(results) if is_array(value) else value for value in values]


def shaped_like(result: Value, values: Sequence[Value]) -> Value:
    """Return a result with the structure of broadcast values, even if it depends on none."""
    if is_array(result):
        return result
    array = next((value for value in values if is_array(value)), None)
    if array is None:
        return result.item()
    numbers = array == "" if kind_of(array) == "string" else array
    return sr.full_like(numbers, result, result.dtype, including_unknown=True)
