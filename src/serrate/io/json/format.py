"""JSON's entry among the formats. Its files have no type, so one is given or sampled."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.io.files.paths import File
from serrate.io.json.file import LOOKED_AT_BYTES, JsonOpener
from serrate.io.json.text import is_line_delimited
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.stored import Open

_SUFFIXES = tuple(
    plain + packed
    for plain in (".json", ".jsonl", ".ndjson")
    for packed in ("", ".gz", ".bz2", ".xz", ".zst", ".lz4")
)


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    line_delimited = options.line_delimited
    if line_delimited is None:
        line_delimited = next((x for x in map(is_line_delimited, files) if x is not None), True)
    return JsonOpener(line_delimited, options.line_delimited is None, options.type is not None)


JSON = FileFormat(
    "JSON",
    _SUFFIXES,
    _opener,
    most_bytes=LOOKED_AT_BYTES,
    absent_is_missing=True,
    makes_unions=True,
)
