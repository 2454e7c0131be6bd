"""What a file format tells Serrate about itself, and reading files of any format as an array."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from serrate.array.array import Array
from serrate.io.files.paths import File, find_files
from serrate.io.reading.source import FileSource, Open
from serrate.io.schema.registry import find_schema


class ReadOptions(NamedTuple):
    """A reader's keyword arguments. The last two are JSON's."""

    columns: str | Sequence[str] | None = None
    schema: str | None = None
    defaults: Mapping[str, Any] | None = None
    rows_per_partition: int | None = None
    storage_options: Mapping[str, Any] | None = None
    type: Any = None
    line_delimited: bool | None = None


class FileFormat(NamedTuple):
    """A format that Serrate reads. `serrate.io.formats` lists them all.

    Attributes:
        opener: Given all the files and the options, returns the function that opens one file. That
            function must be picklable. If it has options it must be a dataclass, so that they
            count towards the source's token.
        has_titles: Whether its columns have titles, which a schema may want.
    """

    name: str
    suffixes: tuple[str, ...]
    opener: Callable[[Sequence[File], ReadOptions], Open]
    has_titles: bool = False


def read_files(
    format: FileFormat, paths: Sequence[tuple[str, str | None]], options: ReadOptions
) -> Array:
    """Return the lazy rows of some paths, each of which may name a tree."""
    arrange, finish = (None, None) if options.schema is None else find_schema(options.schema)
    files = find_files(paths, format.suffixes, options.storage_options)
    choices = options.columns, arrange, options.rows_per_partition, options.defaults
    source = FileSource(format.name, format.opener(files, options), files, *choices)
    if finish is None:
        return Array(source.trace())
    attrs = {"@describe": source.descriptions} if format.has_titles else None
    return finish(Array(source.trace(), attrs=attrs))
