"""Parquet's entry among the formats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from serrate.io.files.paths import File
from serrate.io.parquet.hive import with_keys
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.stored import Open, StoredFile


@dataclass(frozen=True)
class _Opener:
    is_type_given: bool

    def __call__(self, file: File) -> StoredFile:
        # pyarrow.parquet takes a while to import, and many programs never need it.
        from serrate.io.parquet.file import ParquetFile

        return ParquetFile(file, self.is_type_given)


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    return with_keys(_Opener(options.type is not None), files, options.row_type)


PARQUET = FileFormat(
    "Parquet",
    (".parquet", ".parq", ".pq"),
    _opener,
    absent_is_missing=True,
    has_titles=True,
    has_dictionaries=True,
    can_skip=True,
    has_statistics=True,
)
