"""`sr.to_awkward`."""

from __future__ import annotations

from typing import Any

from serrate.array import foreign
from serrate.array.array import Array
from serrate.array.attrs import lasting
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.backends.deferred import Deferred
from serrate.interop.awkward import layout_to_awkward
from serrate.interop.awkward_on_demand import virtual_array


def to_awkward(array: ArrayLike) -> Any:
    """Return an eager array, or a record, as Awkward's, with its attrs.

    >>> sr.to_awkward(sr.Array([[1, 2], [], [3]])).layout.offsets.data
    array([0, 2, 2, 3])
    """
    layout, is_item = as_operand(array)
    if isinstance(layout.xp, Deferred) and layout.type.fields:
        result = virtual_array(layout, layout.xp)
    else:
        words = "convert a lazy array to Awkward", "sr.to_awkward(array.compute())"
        result = layout_to_awkward(Array(layout)._on_host(*words))
    if (behavior := foreign.carried_by(array)) is not None:
        result = type(result)(result, behavior=behavior)
    if isinstance(array, HoldsLayout) and array._attrs:
        # Serrate does not keep Awkward's axis names up to date, so they may no longer fit.
        result.attrs = {k: x for k, x in lasting(array._attrs).items() if k != "__named_axis__"}
    return result[0] if is_item else result
