"""Files of any format as the source of a lazy array.

A `Survey` has found the type of the stored rows, and how each file is cut. The source arranges the
columns as the user sees them, and makes the `FileReader` for whichever buffers a stage needs.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import hashlib
import uuid
from collections.abc import Collection, Sequence
from contextlib import closing
from typing import NamedTuple

from serrate.execution.source import Reader, Sizes, Source
from serrate.io.copied import NOTHING_COPIED, Copied
from serrate.io.errors import reading
from serrate.io.files.paths import File
from serrate.io.reading.copied import copied_records, unseen_buffers, whole_records
from serrate.io.reading.made_buffers import WithMadeBuffers
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.reading.provenance import PROVENANCE, provenance_buffers
from serrate.io.reading.reader import FilePartition, FileReader, keys_of_origins
from serrate.io.reading.survey import Survey
from serrate.io.reading.type_check import Rules, has_no_values, unknown_paths
from serrate.io.schema.arrangement import Origins
from serrate.io.schema.defaults import arrangement_with_defaults
from serrate.io.schema.registry import find_schema, fitting_schema
from serrate.io.stored import (
    Open,
    inner_types,
    keys_in,
    leaves_to_read,
)
from serrate.layouts.buffers import UNSEEN, BufferKey, Path, unseen_paths
from serrate.layouts.coded import with_codes
from serrate.layouts.layout import Layout
from serrate.layouts.types import OptionType, RecordType, Type

_LOOK_AT_ALL = 'Pass scan="all" to find the type from every file, or give it with type=.'
_GIVE_ANOTHER = "Give a type= that holds the values of all the files, or read such files apart."


class StoredName(NamedTuple):
    """A column's format and dotted name. It ``is_plain`` if no schema arranges the columns."""

    format: str
    name: str
    is_plain: bool


class FileSource(Source):
    """Files of one format.

    Attributes:
        has_dictionaries: Whether its reader may give strings as codes.
    """

    def __init__(
        self, format: FileFormat, open: Open, survey: Survey, options: ReadOptions
    ) -> None:
        patterns, files = _patterns(options.columns), survey.files
        self._format, self._open, self._files, self._survey = format.name, open, files, survey
        self._leaves, self._is_text = survey.leaves, bool(format.most_bytes)
        self._has_titles, self.has_dictionaries = format.has_titles, format.has_dictionaries
        self.can_skip, self.has_statistics = format.can_skip, format.has_statistics
        self._descriptions: dict[File, tuple[dict[str, str], dict[str, str]]] = {}
        arrange = None if options.schema is None else find_schema(options.schema).arrange
        self._arrangement, self._defaults = arrangement_with_defaults(
            survey.type, arrange, options.defaults
        )
        if patterns is not None:
            self._arrangement.select(patterns, survey.refused)
        is_inferred = options.type is None
        if is_inferred and patterns is None:
            self.left_out = {k: x for k, x in survey.refused.items() if k not in survey.type.fields}
        self.may_have_unseen, self._patterns = is_inferred and not survey.is_complete, patterns
        remedy = _LOOK_AT_ALL if self.may_have_unseen else _GIVE_ANOTHER
        self._rules = Rules(format.allows_absent(options), remedy)
        self.type, self.npartitions = self._arrangement.type, sum(survey.parts)
        systems = list({file.system: None for file in files})
        identity = (
            (format.name, str(self.type), self._arrangement.fields, survey.parts),
            [(default.path, default.value) for default in self._defaults],
            [(file.name, file.tree, file.folders, file.version) for file in files],
            (open if dataclasses.is_dataclass(open) else None, self._rules, is_inferred, patterns),
            [system.storage_options for system in systems],
            # Without tags, there is no telling whether a cluster's results are from these files.
            any(file.version is None or file.version.tag is None for file in files)
            and uuid.uuid4(),
        )
        self.token = hashlib.blake2b(repr(identity).encode(), digest_size=16).hexdigest()

    @property
    def files(self) -> Sequence[File]:
        """The files, in the order of their rows."""
        return self._files

    @property
    def format_name(self) -> str:
        """The name of the files' format."""
        return self._format

    @property
    def opener(self) -> Open:
        """What opens a file of this format, with these options."""
        return self._open

    def opened_by(self, open: Open) -> FileSource:
        """Return the same rows, from files that another function opens."""
        other = copy.copy(self)
        other._open = open
        return other

    @functools.cached_property
    def suggested_schema(self) -> str | None:
        return fitting_schema(self.type) if self._arrangement.fields is None else None

    def descriptions(self, file: File | None = None) -> dict[str, str]:
        """Return what a file, by default the first, says about each column."""
        return self._described(file or self._files[0])[0]

    def counters(self) -> dict[str, str]:
        """Return the counter of each column that has one in the first file."""
        return self._described(self._files[0])[1]

    def _described(self, file: File) -> tuple[dict[str, str], dict[str, str]]:
        if self._has_titles and file not in self._descriptions:
            with closing(self._open(file)) as stored, reading(stored.file.name):
                self._descriptions[file] = stored.descriptions(), stored.counters()
        return self._descriptions.get(file, ({}, {}))

    def title(self, path: Path, file: File | None = None) -> str | None:
        stored = self.stored_name(path)
        return None if stored is None else self.descriptions(file).get(stored.name)

    def stored_name(self, path: Path) -> StoredName | None:
        """Return the column at a path, or a group's counter, if the format has titles."""
        if not (self._has_titles and path and path[0] in self.type.fields):
            return None
        stored = self._arrangement.stored_path(path)
        if stored is None:
            name = self._arrangement.group_at(path).counter
        else:
            name = ".".join(each for each in stored if isinstance(each, str))
        is_plain = self._arrangement.fields is None
        return None if name is None else StoredName(self._format, name, is_plain)

    def trace(self, like: Layout | None = None) -> Layout:
        rows = super().trace(like)
        return with_codes(rows) if self.has_dictionaries else rows

    def reader(self, keys: Sequence[BufferKey], is_written: bool = False) -> Reader:
        coded = frozenset(key.path for key in keys if key.role == "codes")
        unseen = [key for key in keys if key.role == UNSEEN]
        keys = [key for key in keys if key.role not in ("codes", UNSEEN)]
        copied = NOTHING_COPIED
        if self.may_have_unseen:
            paths = {
                *unseen_paths(unseen),
                *(whole_records(self.type, {*keys}) if is_written else ()),
            }
            copied = copied_records(paths, self._arrangement, self._survey.refused, self._patterns)
        reader = dataclasses.replace(self._reader(keys, copied), coded=coded)
        if self._guards:
            thorough = self._reader([*dict.fromkeys([*keys, *self._guards])], copied)
            reader = dataclasses.replace(reader, thorough=thorough)
        added = [key for key in keys if key in PROVENANCE]
        inner: Reader = WithMadeBuffers(reader, unseen_buffers, unseen) if unseen else reader
        return WithMadeBuffers(inner, provenance_buffers, added) if added else inner

    @functools.cached_property
    def _guards(self) -> list[BufferKey]:
        """The masks and counts that tell whether a file has values where the type is unknown."""
        places = () if self._survey.is_complete else unknown_paths(self.type)
        above = {path[:depth] for path in places for depth in range(len(path) + 1)}
        return [key for key in keys_in(self.type) if key.path in above] if above else []

    def _reader(self, keys: Sequence[BufferKey], copied: Copied) -> FileReader:
        expected, origins = self._plan(keys)
        leaves = leaves_to_read(keys_of_origins(origins), self._leaves)
        needed = inner_types(expected)
        # Whether an absent record is None depends on all the defaults in it, needed or not.
        defaults = tuple(
            each
            for each in self._defaults
            if any(map(each.covers, keys))
            or (len(each.path) > 1 and each.stored == (each.path,) and each.path[0] in needed)
        )
        if copied.places:
            expected = self._with_columns_of(copied.records, expected)
        checks = self._rules, copied, not has_no_values(self.type)
        can_skip = self.can_skip and not has_no_values(self.type)
        return FileReader(
            self._open, expected, origins, frozenset(leaves), defaults, *checks, can_skip
        )

    def _with_columns_of(self, records: Collection[Path], expected: Type) -> Type:
        """Add the columns that some records are in, even if none of their values is needed."""
        if isinstance(expected, OptionType):
            return OptionType(self._with_columns_of(records, expected.content))
        if not isinstance(expected, RecordType):
            return expected
        stored = {str(k): x for k, x in inner_types(self._arrangement.stored).items()}
        # A parser notices a new field fastest if it knows all the others.
        if not self._is_text:
            names = {path[0] for path in records if path}
            stored = {k: x for k, x in stored.items() if k in names}
        return dataclasses.replace(expected, contents={**stored, **expected.contents})

    def reader_for_writing(self, keys: Sequence[BufferKey]) -> Reader:
        return self.reader(keys, is_written=True)

    def _plan(self, keys: Sequence[BufferKey]) -> tuple[Type, Origins]:
        optional = {each.stored[0][0] for each in self._defaults if len(each.path) > 1}
        optional |= self._survey.in_some
        return self._arrangement.plan(
            [key for key in keys if key not in PROVENANCE and key.role != UNSEEN],
            self._leaves,
            optional,
        )

    def stored_bytes(self, keys: Sequence[BufferKey], file: File | None = None) -> int:
        """Return the bytes that reading some buffers takes from a file: by default, the first."""
        expected, origins = self._plan(keys)
        with closing(self._open(file or self._files[0])) as stored, reading(stored.file.name):
            return stored.bytes_to_read(stored.type_for(expected, {}), keys_of_origins(origins))

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[FilePartition]:
        pairs = zip(self._files, self._survey.parts, strict=True)
        return [FilePartition(file, k, parts) for file, parts in pairs for k in range(parts)]

    def sizes(self) -> Sizes:
        pairs = zip(self._survey.rows, self._survey.parts, strict=True)
        rows = [whole / parts for whole, parts in pairs for _ in range(parts)]
        return Sizes(rows, not (self._files[0].is_local and self._files[-1].is_local))

    def describe(self) -> str:
        others = len(self._files) - 1
        more = f" and {others} more file{'s' * (others > 1)}" if others else ""
        return f"{self._format} {self._files[0].name}{more}"

    def structure_columns(self, keys: Sequence[BufferKey]) -> Sequence[str]:
        _, origins = self._plan(keys)
        values = {origins[key][0].path for key in origins if key.role == "data"}
        leaves = leaves_to_read(keys_of_origins(origins), self._leaves)
        return sorted({self._leaves[path].name for path in leaves if path not in values})


def _patterns(columns: str | Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    patterns = [columns] if isinstance(columns, str) else list(columns)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError('columns must be strings\nGive names or globs, such as ["Jet.pt", "MET*"].')
    return patterns
