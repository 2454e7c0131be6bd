"""`sr.str.match_like`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def match_like(array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False) -> Array:
    """Return whether each whole string matches a pattern of SQL's LIKE.

    ``%`` stands for any characters and ``_`` for one. A backslash makes either literal.

    >>> sr.str.match_like(sr.Array(["IsoMu24", "Photon"]), "%Mu__").to_list()
    [True, False]
    """
    return map_strings(array, "match_like", pattern=pattern, ignore_case=ignore_case)
