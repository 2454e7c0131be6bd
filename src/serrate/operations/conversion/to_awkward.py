"""`sr.to_awkward`."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.interop.awkward import layout_to_awkward


def to_awkward(array: ArrayLike) -> Any:
    """Return an eager array, or a record, as Awkward's.

    >>> sr.to_awkward(sr.Array([[1, 2], [], [3]])).layout.offsets.data
    array([0, 2, 2, 3])
    """
    layout, is_item = as_operand(array)
    eager = Array(layout)._on_host(
        "convert a lazy array to Awkward", "sr.to_awkward(array.compute())"
    )
    result = layout_to_awkward(eager)
    return result[0] if is_item else result
