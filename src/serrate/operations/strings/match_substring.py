"""`sr.str.match_substring`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def match_substring(array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False) -> Array:
    """Return whether a pattern occurs in each string.

    >>> sr.str.match_substring(sr.Array(["IsoMu24", "Photon"]), "Mu").to_list()
    [True, False]
    """
    return map_strings(array, "match_substring", pattern=pattern, ignore_case=ignore_case)
