"""How a writer learns which rows of which file its part is made from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from serrate.io.files.paths import File
from serrate.io.stored import Open, StoredFile


class FileRows(Protocol):
    """Some rows of a file."""

    @property
    def file(self) -> File: ...

    def exact_rows(self, stored: StoredFile) -> tuple[int, int]:
        """Return their start and stop."""

    @property
    def is_first(self) -> bool:
        """Whether no other partition of the file comes before them."""


class SourcePartition(NamedTuple):
    """A partition, and what opens its file."""

    open: Open
    rows: FileRows

    @property
    def file(self) -> File:
        return self.rows.file


SOURCE_PARTITION: ContextVar[SourcePartition | None] = ContextVar("source_partition", default=None)
"""The partition that a task of a batch run is working on. The program cannot name its file."""


@contextlib.contextmanager
def working_on(open: Open, rows: FileRows) -> Iterator[None]:
    """Set `SOURCE_PARTITION`."""
    token = SOURCE_PARTITION.set(SourcePartition(open, rows))
    try:
        yield
    finally:
        SOURCE_PARTITION.reset(token)
