"""Write Parquet files."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.arrow.tables import layout_to_table, with_titles
from serrate.io.files.paths import PathLike
from serrate.io.parquet.format import PARQUET
from serrate.io.writing.copied_columns import CopiedColumns, copied_columns, described
from serrate.io.writing.format_writer import Append, FormatWriter
from serrate.io.writing.write import Write, write
from serrate.layouts.buffers import blank
from serrate.layouts.types import Type
from serrate.operations.registration import operation


@operation
def to_parquet(
    array: ArrayLike,
    destination: PathLike,
    *,
    overwrite: bool = False,
    compute: bool = False,
    compression: str | None = "zstd",
    compression_level: int | None = None,
    row_group_size: int = 100_000,
    storage_options: Mapping[str, Any] | None = None,
) -> Write | list[str]:
    """Write an array as Parquet, one file a partition. `from_parquet` restores its type.

    A field that is copied from a file keeps its title.

    Args:
        array: The rows to write.
        destination: A folder's path or URL. For an eager array, a name that ends in ``.parquet``
            is a single file.
        overwrite: Whether to replace what an earlier write left there.
        compute: Whether to write a lazy array at once, and not with other results.
        compression: A codec that pyarrow knows, or None.
        compression_level: The codec's level.
        row_group_size: The most rows in a row group.
        storage_options: Passed to the fsspec file system.

    Returns:
        The paths written, in order. For a lazy array, a lazy object that computes to them.

    Raises:
        FileExistsError: If something would be overwritten.

    >>> import tempfile
    >>> events = sr.from_awkward([{"x": 1}, {"x": 5}, {"x": 7}], npartitions=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files, total = sr.compute(sr.to_parquet(events[events.x > 2], folder), sr.sum(events.x))
    ...     sr.from_parquet(files).x.compute().to_list()
    [5, 7]
    """
    if operator.index(row_group_size) < 1:
        raise ValueError(f"a row group cannot have {row_group_size} rows\nPass 1 or more.")
    columns = copied_columns(to_layout(array))
    format = _Parquet(compression or "none", compression_level, row_group_size, columns)
    return write(array, format, destination, overwrite, storage_options, compute)


@dataclass(frozen=True)
class _Parquet(FormatWriter):
    compression: str
    level: int | None
    row_group_size: int
    columns: CopiedColumns

    name = "to_parquet"
    suffixes = PARQUET.suffixes

    @property
    def group_rows(self) -> int:
        return self.row_group_size

    def for_part(self, number: int) -> _Parquet:
        return dataclasses.replace(self, columns=described(self.columns))

    def require(self, type: Type) -> None:
        try:
            with self.open(pa.BufferOutputStream(), type) as append:
                append(blank(NUMPY, type, 1))
        except pa.ArrowNotImplementedError as error:
            raise TypeError(
                f"Parquet cannot hold these rows: {error}\n"
                "Leave out unions and records with no fields, or use sr.to_json."
            ) from None
        except (pa.ArrowException, OSError) as error:
            raise ValueError(
                f"cannot write Parquet with these options: {error}\n"
                'Use compression="zstd", "snappy", "lz4", "gzip" or None.'
            ) from None

    @contextlib.contextmanager
    def open(self, path: str, type: Type) -> Iterator[Append]:
        # pyarrow.parquet takes a while to import, and many programs never need it.
        import pyarrow.parquet as pq

        titles = {".".join(names): x.title for names, x in self.columns.items() if x.title}
        with contextlib.ExitStack() as stack:
            # Given a name, pyarrow would take it for a URL.
            sink = stack.enter_context(pa.OSFile(path, "wb")) if isinstance(path, str) else path
            writer = pq.ParquetWriter(
                sink,
                with_titles(layout_to_table(blank(NUMPY, type, 0)).schema, titles),
                compression=self.compression,
                compression_level=self.level,
                write_page_checksum=True,
            )
            stack.enter_context(writer)
            yield lambda rows: writer.write_table(layout_to_table(rows), self.row_group_size)
