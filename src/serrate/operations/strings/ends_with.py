"""`sr.str.ends_with`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import match_edge


@operation
def ends_with(array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False) -> Array:
    """Return whether each string ends with a pattern.

    >>> sr.str.ends_with(sr.Array(["IsoMu24", "Photon"]), "24").to_list()
    [True, False]
    """
    return match_edge(array, "end", pattern, ignore_case)
