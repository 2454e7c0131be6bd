"""One partition's events, as deferred arrays whose columns are read when they are first needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from serrate.backends.deferred import Deferred
from serrate.batch.partitions import RowRange, read_partition
from serrate.execution.worker.tiles import Nesting, join, with_masks
from serrate.io.errors import UnreadableFileError
from serrate.io.reading.source import FileSource, StoredName
from serrate.io.stored import StoredFile
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node
from serrate.ir.source_line import at_one_line
from serrate.layouts.buffers import BufferKey, Buffers, Path, from_buffers
from serrate.layouts.layout import Layout


class _LeftOpen:
    """Stands for an open file, which a reader is not to close."""

    def __init__(self, stored: StoredFile) -> None:
        self._stored = stored

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stored, name)

    def close(self) -> None:
        pass


class Columns:
    """Supplies the buffers of some rows of an open file, and reads each only once.

    Attributes:
        read: The buffers so far.
        error: Why the file could not be read. The analysis may have caught that.
    """

    def __init__(
        self, source: FileSource, stored: StoredFile, rows: RowRange, xp: Deferred
    ) -> None:
        self.source = source.opened_by(lambda file: cast(StoredFile, _LeftOpen(stored)))
        self._rows, self._xp = rows, xp
        self._dtypes: dict[BufferKey, DType] = {}
        self.length = xp.new_length(rows.stop - rows.start)
        self.read: Buffers = {}
        self.error: UnreadableFileError | None = None

    @at_one_line
    def layout(self) -> Layout:
        """Return the rows."""
        return from_buffers(self._xp, self.source.type, self.length, self.buffer)

    def title(self, path: Path) -> str | None:
        """Return what the file says of a column."""
        return self.source.title(path, self._rows.file)

    def stored_name(self, path: Path) -> StoredName | None:
        """Return the column at a path."""
        return self.source.stored_name(path)

    def buffer(self, key: BufferKey, dtype: DType, length: Node) -> Node:
        """Return the node of one buffer."""
        self._dtypes[key] = dtype
        return self._xp.supplied(self, key, dtype, length)

    def __call__(self, keys: Sequence[BufferKey]) -> Buffers:
        if missing := [key for key in keys if key not in self.read]:
            counts = [level.counts for level in Nesting(missing).lists if level.size is None]
            try:
                self._keep(self._read([*dict.fromkeys([*counts, *missing])]))
            except UnreadableFileError as error:
                self.error = error
                raise
        return self.read

    def _read(self, keys: Sequence[BufferKey]) -> Buffers:
        reader, nesting = self.source.reader(keys), Nesting(keys)
        if not (chunks := list(read_partition(reader, self._rows, lambda rows: 0))):
            return {key: np.empty(0, self._dtypes.get(key, INDEX)) for key in keys}
        return dict(with_masks(nesting, join(nesting, chunks), keys).buffers)

    def _keep(self, buffers: Buffers) -> None:
        for key, buffer in buffers.items():
            earlier = self.read.setdefault(key, buffer)
            if earlier is not buffer and not np.array_equal(earlier, buffer):
                reason = f"the columns of {key.column} have lists of different lengths"
                raise UnreadableFileError(self._rows.file.name, reason)
