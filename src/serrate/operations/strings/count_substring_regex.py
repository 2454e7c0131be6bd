"""`sr.str.count_substring_regex`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def count_substring_regex(
    array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False
) -> Array:
    """Return how often a regular expression matches in each string, without overlapping.

    The pattern has the syntax of RE2.

    >>> sr.str.count_substring_regex(sr.Array(["IsoMu24", "Photon"]), "[0-9]").to_list()
    [2, 0]
    """
    return map_strings(array, "count_substring_regex", pattern=pattern, ignore_case=ignore_case)
