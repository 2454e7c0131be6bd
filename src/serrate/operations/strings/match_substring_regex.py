"""`sr.str.match_substring_regex`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def match_substring_regex(
    array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False
) -> Array:
    """Return whether a regular expression matches anywhere in each string.

    The pattern has the syntax of RE2.

    >>> sr.str.match_substring_regex(sr.Array(["IsoMu24", "Photon"]), "Mu[0-9]+$").to_list()
    [True, False]
    """
    return map_strings(array, "match_substring_regex", pattern=pattern, ignore_case=ignore_case)
