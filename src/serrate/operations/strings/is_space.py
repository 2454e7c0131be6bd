"""`sr.str.is_space`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_space(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only whitespace.

    >>> sr.str.is_space(sr.Array(["  ", " a", ""])).to_list()
    [True, False, False]
    """
    return map_strings(array, "utf8_is_space")
