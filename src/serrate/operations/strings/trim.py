"""`sr.str.trim`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def trim(array: ArrayLike, characters: str | bytes) -> Array:
    """Remove any of some characters from both ends of each string.

    >>> sr.str.trim(sr.Array(["_-mu_2-"]), "-_").to_list()
    ['mu_2']
    """
    return map_strings(array, "utf8_trim", characters=characters)
