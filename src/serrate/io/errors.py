"""The errors that mean "this file cannot be read", as against a mistake in what was asked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class UnreadableFileError(OSError):
    """A file is missing, out of reach, truncated or corrupt.

    Attributes:
        file: Its path or URL.
        reason: What went wrong. The error from the library that read it is the ``__cause__``.
    """

    remedy = "Check that it is whole, readable and of this format, or leave it out."

    def __init__(self, file: str, reason: str) -> None:
        super().__init__(f"cannot read {file}: {reason}\n{self.remedy}")
        self.file, self.reason = file, reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.reason), self.__dict__


class MissingFileError(UnreadableFileError, FileNotFoundError):
    """There is no file at a path, or none that matches a pattern."""

    remedy = "Check the path, and that the workers can see it too."


class MissingTreeError(ValueError):
    """A ROOT file is sound, but has no tree to read. The name may be wrong, or else the file."""

    @property
    def reason(self) -> str:
        """What went wrong."""
        return str(self).partition("\n")[0]


class WrongTypeError(ValueError):
    """A file is sound, but its data does not fit the array's type."""


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Turn an error that is raised while reading a file into an `UnreadableFileError`.

    Nearly every kind of error is converted, since damaged bytes can make a library raise anything.
    """
    try:
        yield
    except (UnreadableFileError, WrongTypeError, MemoryError, ImportError):
        raise
    except Exception as error:
        # fsspec reports any failed HTTP request as a missing file, with the truth as its cause.
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
        if isinstance(error, FileNotFoundError) and (
            cause is None
            or isinstance(cause, KeyError | FileNotFoundError)
            or getattr(cause, "status", None) in (404, 410)
        ):
            raise MissingFileError(file, "there is no such file") from error
        fault = cause or error
        reason = " ".join(f"{type(fault).__name__}: {fault}".split())[:300]
        raise UnreadableFileError(file, reason) from error


def is_transient(error: BaseException | None) -> bool:
    """Return whether a read that failed with this error might succeed if tried again."""
    if not isinstance(error, UnreadableFileError) or isinstance(error, MissingFileError):
        return False
    # Remote file systems raise all kinds of errors, so any may be transient. For a local file,
    # only an error from the operating system may be.
    cause = error.__cause__
    is_from_system = isinstance(cause, OSError) and cause.errno is not None
    return "://" in error.file or (is_from_system and not isinstance(cause, PermissionError))
