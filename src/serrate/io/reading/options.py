"""What a file format tells Serrate about itself, and the options that every reader takes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from serrate.io.files.paths import File
from serrate.io.reading.partitions import partition_rows
from serrate.io.schema.registry import Schema, SchemaName, schema_of_class
from serrate.io.stored import Open
from serrate.layouts.type_parser import parse_type
from serrate.layouts.types import ArrayType, Type

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """A reader's keyword arguments. `serrate.from_parquet` describes them."""

    columns: str | Sequence[str] | None = None
    schema: SchemaName | Schema | None = None
    defaults: Mapping[str, Any] | None = None
    rows_per_partition: int | None = None
    storage_options: Mapping[str, Any] | None = None
    type: Any = None
    scan: str = "auto"
    line_delimited: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows_per_partition", partition_rows(self.rows_per_partition))
        # By name, so that a worker need not import the class's library.
        if isinstance(self.schema, type):
            object.__setattr__(self, "schema", schema_of_class(self.schema) or self.schema)
        if self.scan not in ("auto", "all"):
            raise ValueError(f'scan cannot be {self.scan!r}\nUse "auto" or "all".')
        defaults = {} if self.defaults is None else self.defaults
        if not isinstance(defaults, Mapping) or not all(isinstance(x, str) for x in defaults):
            raise TypeError(
                'defaults must map names to values\nWrite defaults={"HLT.IsoMu24": False}.'
            )

    @functools.cached_property
    def row_type(self) -> Type | None:
        """The type of a stored row, if one was given."""
        given = self.type.content if isinstance(self.type, ArrayType) else self.type
        return given if isinstance(given, Type | None) else parse_type(str(given))

    def attempt(self, read: Callable[[], T]) -> T:
        """Call something that reads a file. `serrate.run` tries again if that may help."""
        return read()


class FileFormat(NamedTuple):
    """A format that Serrate reads. `serrate.io.formats` lists them all.

    Attributes:
        opener: Given all the files, returns what opens each. That must be picklable, and a
            dataclass if it has options.
        most_files: How many files are cheap enough to look at them all for their types.
        most_bytes: For a format that has to be read to find its types, how many bytes are.
        absent_is_missing: Whether a column that only some files have becomes an option.
        makes_unions: Whether a column that is a number in one file and text in another is a union.
        has_titles: Whether its columns have titles, which a schema may want.
        has_dictionaries: Whether it may hold strings as codes into a dictionary.
        can_skip: Whether its rows can be read from any boundary on, once their type is known.
        has_statistics: Whether it may say what values lie between two boundaries.
    """

    name: str
    suffixes: tuple[str, ...]
    opener: Callable[[Sequence[File], ReadOptions], Open]
    most_files: int = 200
    most_bytes: int = 0
    absent_is_missing: bool = False
    makes_unions: bool = False
    has_titles: bool = False
    has_dictionaries: bool = False
    can_skip: bool = False
    has_statistics: bool = False

    def allows_absent(self, options: ReadOptions) -> bool:
        """Return whether an absent column is None. In physics, `HLT.A | None` would drop events."""
        return self.absent_is_missing and options.schema is None
