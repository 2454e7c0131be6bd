"""`sr.str.extract_regex`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def extract_regex(array: ArrayLike, pattern: str | bytes) -> Array:
    """Return a record of the groups that a regular expression captures, or None if it fails.

    The pattern has the syntax of RE2, and every group must be named: ``(?P<name>...)``.

    >>> sr.str.extract_regex(sr.Array(["Mu24", "Photon"]), "(?P<cut>[0-9]+)").to_list()
    [{'cut': '24'}, None]
    """
    return map_strings(array, "extract_regex", optional=True, pattern=pattern)
