"""Read Parquet files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from serrate.array.array import Array
from serrate.io.files.paths import Paths, listed
from serrate.io.parquet.format import PARQUET
from serrate.io.reading.options import ReadOptions
from serrate.io.reading.read_files import read_files
from serrate.io.schema.registry import SchemaName
from serrate.layouts.types import ArrayType, Type


def from_parquet(
    paths: Paths,
    *,
    columns: str | Sequence[str] | None = None,
    schema: SchemaName | None = None,
    defaults: Mapping[str, Any] | None = None,
    rows_per_partition: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
    type: str | Type | ArrayType | None = None,
    scan: Literal["auto", "all"] = "auto",
) -> Array:
    """Return the rows of Parquet files, as a lazy array.

    The type is one that fits all the files, if there are up to 200, or else a spread of them.
    A computation reads just the leaves it needs.

    Args:
        paths: A path, glob, folder or URL, or a list of them. Rows keep the order of the list;
            the files of a glob or a folder are sorted by name. Folders named ``key=value`` on
            the way to them add a column.
        columns: Dotted names or globs of the fields to keep in the array's type.
        schema: The name of a way to group flat columns, such as ``"nanoaod"``.
        defaults: Values for columns that some files lack, such as ``{"HLT.IsoMu24": False}``.
        rows_per_partition: Cut each file, between row groups, into parts of about this many
            rows. By default, a hundredth of all the files' rows, within 250,000 to 2,000,000.
        storage_options: Passed to the fsspec file system.
        type: The type of a stored row, such as ``"{x: float32, jets: var * {pt: float32}}"``. With
            it, no file but the first is opened now.
        scan: ``"all"`` has dask's workers look at every file for its type, however many there are.

    Raises:
        UnreadableFileError: If a file is missing or damaged. For all but the first, this comes
            when the array is computed.

    >>> import tempfile, pyarrow as pa, pyarrow.parquet as pq
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pq.write_table(pa.table({"x": [[1, 2], [], [3]]}), f"{folder}/a.parquet")
    ...     sr.from_parquet(folder).x.compute().to_list()
    [[1, 2], [], [3]]
    """
    options = ReadOptions(
        columns, schema, defaults, rows_per_partition, storage_options, type, scan
    )
    return read_files(PARQUET, [(url, None) for url in listed(paths)], options)
