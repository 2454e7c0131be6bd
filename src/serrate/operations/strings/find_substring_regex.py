"""`sr.str.find_substring_regex`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def find_substring_regex(
    array: ArrayLike, pattern: str | bytes, *, ignore_case: bool = False
) -> Array:
    """Return the byte at which a regular expression first matches in each string, or -1.

    The pattern has the syntax of RE2.

    >>> sr.str.find_substring_regex(sr.Array(["IsoMu24", "Photon"]), "[0-9]").to_list()
    [5, -1]
    """
    return map_strings(array, "find_substring_regex", pattern=pattern, ignore_case=ignore_case)
