"""Parquet's entry among the formats."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.io.files.paths import File
from serrate.io.parquet.hive import with_keys
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.stored import Open


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    # pyarrow.parquet takes a while to import, and many programs never need it.
    from serrate.io.parquet.file import ParquetFile

    return with_keys(ParquetFile, files)


PARQUET = FileFormat("Parquet", (".parquet", ".parq", ".pq"), _opener, absent_is_missing=True)
