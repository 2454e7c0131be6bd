"""`sr.str.reverse`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def reverse(array: ArrayLike) -> Array:
    """Return each string with its code points, or its bytes, in reverse order.

    >>> sr.str.reverse(sr.Array(["muon", ""])).to_list()
    ['noum', '']
    """
    return map_strings(array, "utf8_reverse", "binary_reverse")
