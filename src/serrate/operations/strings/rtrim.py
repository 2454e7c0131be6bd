"""`sr.str.rtrim`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def rtrim(array: ArrayLike, characters: str | bytes) -> Array:
    """Remove any of some characters from the end of each string.

    >>> sr.str.rtrim(sr.Array(["_-mu_2-"]), "-_").to_list()
    ['_-mu_2']
    """
    return map_strings(array, "utf8_rtrim", characters=characters)
