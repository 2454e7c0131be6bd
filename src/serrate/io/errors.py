"""The errors that mean "this file cannot be read", as against a mistake in what was asked."""

from __future__ import annotations

import re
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


class ChangedFileError(UnreadableFileError):
    """A file is no longer the one that its array was made from."""

    remedy = (
        "Call the reader again, once nothing is writing to the file. If each worker has its own "
        "copy, make the copies first and keep their times, as with rsync -a."
    )


class UnfinishedWriteError(UnreadableFileError):
    """A folder is being written, or its write was interrupted."""

    remedy = (
        "Wait for the write, or run it again. To read whatever is there instead, delete the "
        "folder's _serrate-unfinished file."
    )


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
        if is_missing(error):
            raise MissingFileError(file, "there is no such file") from error
        fault = (error.__cause__ or error) if isinstance(error, FileNotFoundError) else error
        reason = " ".join(f"{type(fault).__name__}: {fault}".split())[:300]
        raise UnreadableFileError(file, reason) from error


def is_missing(error: BaseException) -> bool:
    """Return whether a file system's error means that there is no such file."""
    if not isinstance(error, FileNotFoundError):
        # XRootD's code for it.
        return isinstance(error, OSError) and "[3011]" in str(error)
    # fsspec reports any failed HTTP request as a missing file, with the truth as its cause.
    cause = error.__cause__
    is_from_http = isinstance(cause, OSError) or type(cause).__module__.startswith("aiohttp")
    is_absent = isinstance(cause, FileNotFoundError) or getattr(cause, "status", 0) in (404, 410)
    return is_absent or not is_from_http


def has_stalled(error: BaseException | None) -> bool:
    """Return whether an error means that a server stopped answering."""
    if error is None:
        return False
    # XRootD has no class of error for it, and botocore's is not a TimeoutError.
    says_so = re.search("operation expired|timeout on endpoint", str(error), re.IGNORECASE)
    return isinstance(error, TimeoutError) or bool(says_so) or has_stalled(error.__cause__)


def is_transient(error: BaseException | None) -> bool:
    """Return whether a read that failed with this error might succeed if tried again."""
    # A server that stalls has been waited for already.
    if type(error) is not UnreadableFileError or has_stalled(error):
        return False
    # Remote file systems raise all kinds of errors, so any may be transient. For a local file,
    # only an error from the operating system may be.
    cause = error.__cause__
    is_from_system = isinstance(cause, OSError) and cause.errno is not None
    return "://" in error.file or (is_from_system and not isinstance(cause, PermissionError))
