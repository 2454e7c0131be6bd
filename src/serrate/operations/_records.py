"""The arguments of operations that make records."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from serrate.array.array import Array
from serrate.array.operands import is_data_frame
from serrate.layouts.types import Parameters


def record_parameters(parameters: Parameters | None, with_name: str | None) -> Parameters:
    """Return the parameters of new records."""
    return {**(parameters or {}), **({} if with_name is None else {"__record__": with_name})}


def named_arrays(arrays: Any) -> tuple[list[str] | None, list[Any]]:
    """Return the names in a dict of arrays, or None for a sequence, and the arrays."""
    if is_data_frame(arrays):
        rows = Array(arrays)
        arrays = {name: rows[name] for name in rows.fields}
    names = list(arrays) if isinstance(arrays, Mapping) else None
    if names is not None and not all(isinstance(name, str) for name in names):
        raise TypeError(f"the field names {names} are not all strings\nUse str keys.")
    values = list(arrays if names is None else arrays.values())
    if not values:
        raise ValueError("there are no arrays to make records of\nPass at least one.")
    return names, values
