"""Reading files of any format as a lazy array."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.array.array import Array
from serrate.io.files.paths import find_files
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.reading.source import FileSource
from serrate.io.reading.survey import survey
from serrate.io.schema.registry import find_schema


def read_files(
    format: FileFormat, paths: Sequence[tuple[str, str | None]], options: ReadOptions
) -> Array:
    """Return the lazy rows of some paths, each of which may name a tree."""
    finish = None if options.schema is None else find_schema(options.schema).finish
    files = find_files(paths, format.suffixes, options.storage_options)
    open = format.opener(files, options)
    source = FileSource(format, open, survey(format, open, files, options), options)
    if finish is None:
        return Array(source.trace())
    attrs = {"@describe": source.descriptions} if format.has_titles else None
    return finish(Array(source.trace(), attrs=attrs))
