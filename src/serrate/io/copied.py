"""The records that a stage copies, as the files store them, and which fields it would lose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from serrate.io.wildcards import has_wildcard
from serrate.layouts.buffers import BufferKey, Path


class Copied(NamedTuple):
    """What a stage copies, as a skim does. A record has the dotted name that the user knows.

    Attributes:
        records: The name of each copied record that lies within a column, by its stored path.
        prefixes: Pairs such as ``("Jet_", "Jet")``: the record that a column belongs to if its name
            begins so, or None if that is not copied. The first match counts, and ``""`` is the row.
        columns: All the columns that are known.
        patterns: The reader's ``columns=``. A field that these do not match is not wanted anyway.
    """

    records: Mapping[Path, str]
    prefixes: tuple[tuple[str, str | None], ...] = ()
    columns: frozenset[str] = frozenset()
    patterns: tuple[str, ...] | None = None

    @property
    def places(self) -> list[Path]:
        """The stored records in which to look for other fields."""
        return [*self.records, *([()] if self.prefixes else [])]

    def would_lose(self, path: Path, inner_names: Iterable[str]) -> bool:
        """Return whether the copy should have had a field that the type lacks.

        ``inner_names`` are the dotted names within the field. They are taken only if they matter.
        """
        field = str(path[-1])
        if len(path) > 1:
            record = self.records.get(path[:-1])
        elif field in self.columns:
            return False
        else:
            matches = (pair for pair in self.prefixes if field.startswith(pair[0]))
            prefix, record = next(matches, ("", None))
            field = field.removeprefix(prefix)
        if record is None or self.patterns is None:
            return record is not None
        spellings = [BufferKey(path, "data").column, f"{record}.{field}".removeprefix(".")]
        if not record and len(self.prefixes) > 1:
            spellings.append(field.replace("_", ".", 1))  # The schema may make a new group of it.
        if any(map(has_wildcard, self.patterns)):
            spellings += [f"{outer}.{x}" for x in set(inner_names) for outer in spellings]
        names = [name for each in spellings for name in with_outer_names(each)]
        return any(fnmatchcase(name, pattern) for name in names for pattern in self.patterns)


NOTHING_COPIED = Copied({})


def with_outer_names(name: str) -> list[str]:
    """Return ``["a", "a.b"]`` for ``"a.b"``."""
    parts = name.split(".")
    return [".".join(parts[: k + 1]) for k in range(len(parts))]
