"""The formats that Serrate reads. Batch runs and ``serrate inspect`` take all that are here."""

from __future__ import annotations

from serrate.io.files.paths import File
from serrate.io.json.format import JSON
from serrate.io.parquet.format import PARQUET
from serrate.io.reading.options import FileFormat
from serrate.io.root.format import ROOT

# JSON comes last, since beside files of another format it is often only their notes.
FORMATS = (PARQUET, ROOT, JSON)
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)


def format_of(file: File) -> FileFormat | None:
    """Return the format that a file's suffix stands for, if any."""
    path = file.path.partition("?")[0] if "://" in file.path else file.path
    # Some tools add a number to the name of a copy, as in a.root.1.
    path = path.lower().rstrip("0123456789").removesuffix(".")
    return next((format for format in FORMATS if path.endswith(format.suffixes)), None)
