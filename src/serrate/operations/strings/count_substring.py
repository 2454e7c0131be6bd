"""`sr.str.count_substring`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def count_substring(array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False) -> Array:
    """Return how often a pattern occurs in each string, without overlapping.

    >>> sr.str.count_substring(sr.Array(["IsoMu24", "Photon"]), "u").to_list()
    [1, 0]
    """
    return map_strings(array, "count_substring", pattern=pattern, ignore_case=ignore_case)
