"""The partitions of a dataset, and reading exactly their rows."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from serrate.execution.source import Bulk, Chunk, Reader
from serrate.execution.worker.tiles import Cutter, Nesting
from serrate.io.errors import UnreadableFileError
from serrate.io.files.paths import File
from serrate.io.reading.reader import FilePartition
from serrate.io.stored import StoredFile


class RowRange(NamedTuple):
    """Some rows of a file, which need not begin or end where the file can be cut."""

    file: File
    start: int
    stop: int

    def rows(self, stored: StoredFile, is_exact: bool = True) -> tuple[int, int]:
        """Return the smallest range that covers these rows and that the file can be cut at."""
        if self.stop > stored.rows:
            reason = f"it has {stored.rows} rows, but the fileset's steps go to {self.stop}"
            raise UnreadableFileError(self.file.name, reason)
        if self.start == self.stop:
            return self.start, self.stop
        cuts = stored.boundaries()
        return cuts[bisect_right(cuts, self.start) - 1], cuts[bisect_left(cuts, self.stop)]

    def exact_rows(self, stored: StoredFile) -> tuple[int, int]:
        """Return the start and stop of just these rows."""
        return self.start, self.stop

    @property
    def is_first(self) -> bool:
        """Whether they begin their file."""
        return self.start == 0


DatasetPartition = FilePartition | RowRange


def read_partition(reader: Reader, partition: DatasetPartition, bulk: Bulk) -> Iterator[Chunk]:
    """Yield the chunks of a partition. For a `RowRange`, trim them to exactly its rows."""
    if isinstance(partition, FilePartition):
        yield from reader(partition, bulk)
        return
    for chunk in reader(partition, bulk):
        start = max(partition.start - chunk.first_row, 0)
        stop = min(partition.stop - chunk.first_row, chunk.rows)
        if start < stop:
            buffers = Cutter(Nesting(chunk.buffers), chunk).buffers(start, stop)
            first = chunk.first_row + start
            after = min(partition.stop - chunk.first_row - stop, chunk.rows_after)
            yield replace(
                chunk, rows=stop - start, buffers=buffers, first_row=first, rows_after=after
            )
        if chunk.first_row + chunk.rows >= partition.stop:
            partition.file.require_unchanged()
            return
