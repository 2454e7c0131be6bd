"""`sr.str.rtrim_whitespace`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def rtrim_whitespace(array: ArrayLike) -> Array:
    """Remove whitespace from the end of each string.

    >>> sr.str.rtrim_whitespace(sr.Array(["  top quark "])).to_list()
    ['  top quark']
    """
    return map_strings(array, "utf8_rtrim_whitespace")
