"""`sr.str.length`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def length(array: ArrayLike) -> Array:
    """Return the number of characters in each string, or of bytes in bytes.

    >>> sr.str.length(sr.Array([["mu", "μ"], []])).to_list()
    [[2, 1], []]
    """
    return map_strings(array, "utf8_length", "binary_length")
