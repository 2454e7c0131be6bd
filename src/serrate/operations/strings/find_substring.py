"""`sr.str.find_substring`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def find_substring(array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False) -> Array:
    """Return the byte at which a pattern first occurs in each string, or -1.

    >>> sr.str.find_substring(sr.Array(["IsoMu24", "Photon"]), "Mu").to_list()
    [3, -1]
    """
    return map_strings(array, "find_substring", pattern=pattern, ignore_case=ignore_case)
