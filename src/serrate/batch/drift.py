"""Whether a trace that was made for one type of rows holds for another."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable

from serrate.io.stored import steps
from serrate.layouts.buffers import BufferKey, Path
from serrate.layouts.types import ListType, OptionType, RecordType, Type
from serrate.layouts.watch import Seen


def holds_for(traced: Type, other: Type, seen: Seen, keys: Iterable[BufferKey]) -> bool:
    """Return whether two types differ only in fields that a trace neither read nor looked for."""
    if seen.types:
        return traced == other and str(traced) == str(other)
    read: defaultdict[Path, set[object]] = defaultdict(set)
    for key in keys:
        for depth, step in enumerate(key.path):
            read[key.path[:depth]].add(step)

    def agree(ours: Type, theirs: Type, path: Path) -> bool:
        if type(ours) is not type(theirs):
            return False
        if isinstance(ours, OptionType | ListType):
            (content,) = theirs.children
            inner = path if isinstance(ours, OptionType) else (*path, *steps(ours))
            is_same_kind = dataclasses.replace(ours, content=content) == theirs
            return is_same_kind and agree(ours.content, content, inner)
        if not (isinstance(ours, RecordType) and isinstance(theirs, RecordType)):
            return ours == theirs
        if (ours.parameters, ours.is_tuple) != (theirs.parameters, theirs.is_tuple):
            return False
        names = set(ours.contents)
        # A field that is read but was never asked for was reached by going through them all.
        is_whole = not names or names & seen.listed or (names & read[path]) - seen.asked
        if is_whole and list(ours.contents) != list(theirs.contents):
            return False
        return all(
            name in ours.contents
            and name in theirs.contents
            and agree(ours.contents[name], theirs.contents[name], (*path, name))
            for name in (names if is_whole else seen.asked & (names | set(theirs.contents)))
        )

    return agree(traced, other, ())
