"""Running another library's function, which has no twin, on arrays that have values."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from serrate.array import dispatch, foreign
from serrate.array.array import Array
from serrate.array.operands import HoldsLayout, is_awkward_array, to_layout
from serrate.array.value_requests import USE_A_CALLBACK, asking, remedy_for
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import TYPETRACER
from serrate.interop.awkward_on_demand import deferred_records
from serrate.layouts.move import move
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.conversion.to_numpy import to_numpy


def _call(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    nplikes = []

    def theirs(value: Any) -> Any:
        if not isinstance(value, HoldsLayout):
            return value
        if value._layout.xp is TYPETRACER:
            outside = "Compute the array first, or call it within sr.map_partitions."
            remedy = remedy_for(f"call {name}", USE_A_CALLBACK, outside)
            raise NotImplementedError(
                f"Serrate does not implement {name} for lazy arrays\n{remedy}"
            )
        nplikes.append(value._layout.xp)
        return to_awkward(value) if importlib.util.find_spec("awkward") else to_numpy(value)

    def ours(value: Any) -> Any:
        if not is_awkward_array(value):
            return value
        xp = next((xp for xp in nplikes if isinstance(xp, Deferred)), None)
        # What NumPy's functions return, such as bin counts, need not be rows of the partition.
        if xp is None or name.startswith("np."):
            return Array(value)
        layout = deferred_records(value, xp) if value.fields else move(to_layout(value), xp)
        return foreign.carry(Array(layout), value.behavior)

    with asking(f"call {name}", USE_A_CALLBACK):
        return mapped(ours, function(*mapped(theirs, args), **mapped(theirs, dict(kwargs))))


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Return a value changed, or plain containers with each of their items changed."""
    if type(value) in (list, tuple):
        return type(value)(mapped(change, each) for each in value)
    if type(value) is dict:
        return {key: mapped(change, each) for key, each in value.items()}
    return change(value)


dispatch.fall_back_on(_call)
