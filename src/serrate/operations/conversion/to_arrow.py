"""Give an array to Arrow."""

from __future__ import annotations

import pyarrow as pa

from serrate.array.operands import ArrayLike
from serrate.interop.arrow.exporting import layout_to_arrow, nat_as_none
from serrate.layouts.move import to_host
from serrate.operations.conversion._shared import eager_layout
from serrate.operations.registration import operation


@operation
def to_arrow(array: ArrayLike, *, extensionarray: bool = False) -> pa.Array:
    """Return an eager array as a pyarrow array, sharing its memory where possible.

    The result has plain Arrow types, with 64-bit offsets, whatever ``extensionarray`` says. So
    record names are lost, and a tuple becomes a struct; `to_arrow_table` keeps both. NaT is null.

    >>> sr.to_arrow(sr.Array([[1, 2], None, []])).to_pylist()
    [[1, 2], None, []]
    """
    return layout_to_arrow(nat_as_none(to_host(eager_layout(array, "to_arrow")), always=False))
