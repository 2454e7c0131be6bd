"""Running an ``ak.*`` or ``np.*`` function that has no twin, on arrays that have values."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from serrate.array import dispatch
from serrate.array.array import Array
from serrate.array.operands import HoldsLayout, is_awkward_array
from serrate.backends.tracer import TYPETRACER
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.conversion.to_numpy import to_numpy


def _call(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    def theirs(value: Any) -> Any:
        if not isinstance(value, HoldsLayout):
            return value
        if value._layout.xp is TYPETRACER:
            raise NotImplementedError(
                f"Serrate does not implement {name} for lazy arrays\n"
                "Compute the array first, or call it within sr.map_partitions."
            )
        return to_awkward(value) if importlib.util.find_spec("awkward") else to_numpy(value)

    def ours(value: Any) -> Any:
        return Array(value) if is_awkward_array(value) else value

    return _mapped(ours, function(*_mapped(theirs, args), **_mapped(theirs, dict(kwargs))))


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(change, each) for each in value)
    if type(value) is dict:
        return {key: _mapped(change, each) for key, each in value.items()}
    return change(value)


dispatch.fall_back_on(_call)
