"""JSON's entry among the formats. Its files have no type, so one is given or sampled."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.io.files.paths import File
from serrate.io.json.file import JsonOpener
from serrate.io.json.sampled_type import sampled_type
from serrate.io.json.text import is_line_delimited, sample
from serrate.io.reading.format import FileFormat, ReadOptions
from serrate.io.reading.source import Open
from serrate.io.schema.defaults import arrangement_with_defaults
from serrate.io.schema.registry import find_schema
from serrate.layouts.type_parser import parse_type
from serrate.layouts.types import ArrayType, Type, UnknownType

_SUFFIXES = tuple(
    plain + packed
    for plain in (".json", ".jsonl", ".ndjson")
    for packed in ("", ".gz", ".bz2", ".xz", ".zst", ".lz4")
)


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    line_delimited = options.line_delimited
    if line_delimited is None:
        line_delimited = next((x for x in map(is_line_delimited, files) if x is not None), True)
    if options.type is not None:
        return JsonOpener(_row_type(options.type), line_delimited, is_sampled=False, is_whole=False)
    arrange = None if options.schema is None else find_schema(options.schema).arrange
    row = arrangement_with_defaults(_sampled(files, line_delimited), arrange, options.defaults)[
        0
    ].stored
    return JsonOpener(row, line_delimited, is_sampled=True, is_whole=options.columns is None)


def _row_type(given: object) -> Type:
    if isinstance(given, ArrayType):
        return given.content
    return given if isinstance(given, Type) else parse_type(str(given))


def _sampled(files: Sequence[File], line_delimited: bool) -> Type:
    for file in files:
        rows = sample(file, line_delimited)
        if rows.values:
            return sampled_type(file, rows)
    return UnknownType()


JSON = FileFormat("JSON", _SUFFIXES, _opener)
