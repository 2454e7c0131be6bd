"""The names in a folder that Serrate writes, and refusing to read one that is not finished."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable

from fsspec import AbstractFileSystem

from serrate.io.errors import UnfinishedWriteError
from serrate.io.files import storage
from serrate.io.wildcards import may_begin_with

PART = r"serrate-(\d{8})"
"""How the name of a partition's file begins. Its suffix follows."""
MARKER = "_serrate-unfinished-"
"""How the name of the file that marks a write as unfinished begins. A suffix's letters follow."""


def marker_for(suffix: str) -> str:
    """Return the name of the marker for the parts that have a suffix."""
    return MARKER + suffix.lstrip(".")


def require_no_marker(
    system: AbstractFileSystem, paths: Iterable[str], suffixes: Collection[str]
) -> None:
    """Raise if any of some paths, which are there, is the marker of a format."""
    markers = set(map(marker_for, suffixes))
    for path in paths:
        if posixpath.basename(path) in markers:
            raise UnfinishedWriteError(
                storage.name_of(system, posixpath.dirname(path)), "a write to it is unfinished"
            )


def may_match_parts(pattern: str) -> bool:
    """Return whether the last name in a glob may stand for parts."""
    return may_begin_with(posixpath.basename(pattern), "serrate-")


def markers_beside(path: str) -> list[str]:
    """Return the marker that would belong to a file, if it is named like a part."""
    folder, name = posixpath.split(path)
    match = re.fullmatch(PART + r"(\.\w+)", name)
    return [posixpath.join(folder, marker_for(match[2]))] if match else []
