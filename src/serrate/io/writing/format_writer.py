"""What a file format supplies in order to be written."""

from __future__ import annotations

import abc
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, ClassVar, TypeAlias

from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

Append: TypeAlias = Callable[[Layout], None]
"""Adds a NumPy layout to a file, as one group of rows."""


class FormatWriter(abc.ABC):
    """A file format and its options, all of which show in its ``repr``.

    Attributes:
        suffixes: The endings of this format's file names. Files in a folder get the first.
    """

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]

    @property
    def group_rows(self) -> int:
        """The most rows to append at once."""
        return 100_000

    @property
    def needs_whole_files(self) -> bool:
        """Whether what it writes is wrong if only some rows of a source file are processed."""
        return False

    def for_part(self, number: int) -> FormatWriter:
        """Return the writer of one part, having read what that takes from its source's file."""
        return self

    @abc.abstractmethod
    def require(self, type: Type) -> None:
        """Refuse rows of a type that the format cannot hold."""

    @abc.abstractmethod
    def open(self, path: str, type: Type) -> AbstractContextManager[Append]:
        """Start a local file. It is complete when the context is left, even with no rows."""

    def signature(self, file: IO[bytes]) -> object:
        """Return what is the same in any two files that were written from the same rows."""
        return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
