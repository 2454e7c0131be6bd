"""JSON's entry among the formats. Its files have no type, so one is given or sampled."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.io.files.paths import File
from serrate.io.json.file import LOOKED_AT_BYTES, JsonOpener
from serrate.io.json.text import is_line_delimited, starts_with_array
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.stored import Open

_SUFFIXES = tuple(
    plain + packed
    for plain in (".json", ".jsonl", ".ndjson")
    for packed in ("", ".gz", ".bz2", ".xz", ".zst", ".lz4")
)


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    is_type_given = options.type is not None
    if options.line_delimited is not None:
        return JsonOpener(options.line_delimited, False, is_type_given)
    for file in files:
        if (line_delimited := is_line_delimited(file)) is not None:
            # If rows are arrays, a file with one row looks just like a document.
            may_differ = len(files) > 1 and not (line_delimited and starts_with_array(file))
            return JsonOpener(line_delimited, may_differ, is_type_given)
    return JsonOpener(True, False, is_type_given)


JSON = FileFormat(
    "JSON",
    _SUFFIXES,
    _opener,
    most_bytes=LOOKED_AT_BYTES,
    absent_is_missing=True,
    makes_unions=True,
)
