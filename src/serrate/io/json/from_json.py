"""Read JSON files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from serrate.array.array import Array
from serrate.io.files.paths import Paths, listed
from serrate.io.json.format import JSON
from serrate.io.reading.options import ReadOptions
from serrate.io.reading.read_files import read_files
from serrate.io.schema.registry import SchemaName
from serrate.layouts.types import ArrayType, Type


def from_json(
    paths: Paths,
    *,
    type: str | Type | ArrayType | None = None,
    line_delimited: bool | None = None,
    columns: str | Sequence[str] | None = None,
    schema: SchemaName | None = None,
    defaults: Mapping[str, Any] | None = None,
    rows_per_partition: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
    scan: Literal["auto", "all"] = "auto",
) -> Array:
    """Return the rows of JSON files, as a lazy array.

    A row is a line of JSON Lines, an item of a document that is an array, or any other document.
    A computation converts just the fields that it needs.

    Args:
        paths: A path, glob, folder or URL, or a list of them. A suffix such as ``.gz`` says how
            a file is compressed.
        type: The type of a row, such as ``"{x: float32, tags: var * string}"``. By default, that
            of all the rows, if the files hold up to 64 MiB, or else of a spread of them.
        line_delimited: Whether each line is a row. By default, the first file decides: yes for
            ``.jsonl`` and ``.ndjson``, or if its first line is a whole value, but not a lone array.
        columns: Dotted names or globs of the fields to keep in the array's type.
        schema: The name of a way to group flat columns, such as ``"nanoaod"``.
        defaults: Values for the fields that some rows lack.
        rows_per_partition: Cut each file, if it is JSON Lines and not compressed, into parts of
            about this many rows. By default, a hundredth of all the files' rows, within 250,000 to
            2,000,000.
        storage_options: Passed to the fsspec file system.
        scan: ``"all"`` has dask's workers read every row for the type, however many there are.

    Raises:
        UnreadableFileError: If a file is missing, or is not JSON in UTF-8.
        ValueError: When the array is computed, if a value that is needed does not fit its type.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.json").write_text('[{"x": [1, 2]}, {"x": []}]')
    ...     sr.from_json(folder, type="{x: var * float32}").x.compute()
    <Array [[1, 2], []] type='2 * var * float32'>
    """
    options = ReadOptions(
        columns, schema, defaults, rows_per_partition, storage_options, type, scan, line_delimited
    )
    return read_files(JSON, [(url, None) for url in listed(paths)], options)
