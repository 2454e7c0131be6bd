"""What can be told from a glob alone, whether it is for files or for columns."""

from __future__ import annotations

import re

_WILDCARD = re.compile(r"[*?[]")


def has_wildcard(pattern: str) -> bool:
    """Return whether a pattern can match more than one name."""
    return _WILDCARD.search(pattern) is not None


def may_begin_with(pattern: str, prefix: str) -> bool:
    """Return whether the text before a pattern's first wildcard agrees with a prefix."""
    start = _WILDCARD.split(pattern)[0]
    return start.startswith(prefix) or prefix.startswith(start)
