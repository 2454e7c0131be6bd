"""`sr.str.ltrim_whitespace`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def ltrim_whitespace(array: ArrayLike) -> Array:
    """Remove whitespace from the start of each string.

    >>> sr.str.ltrim_whitespace(sr.Array(["  top quark "])).to_list()
    ['top quark ']
    """
    return map_strings(array, "utf8_ltrim_whitespace")
