"""Errors that only the data can reveal, such as an index that is out of range.

Tracing has no data, so it records a ``check`` node that holds a `Failure`. The exception is made
when the check fails at run time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from serrate.ir.source_line import SourceLine


class Failure(NamedTuple):
    """What a check raises.

    ``message`` has a ``{}`` for each detail of the check, filled in from the first item that fails.
    """

    kind: type[Exception]
    message: str
    remedy: str

    def error(self, details: Sequence[object], *places: SourceLine | str | None) -> Exception:
        """Return the exception, with one indented line for each known place."""
        message = self.message.format(*details) if details else self.message
        lines = [message, *(f"  {place}" for place in places if place), self.remedy]
        return self.kind("\n".join(lines))


class CheckFailedError(Exception):
    """A check failed inside a program. The task adds the file and row, and raises the error.

    Compiled code knows only that some check failed, and leaves ``failure`` out.
    """

    def __init__(
        self,
        failure: Failure | None = None,
        details: Sequence[object] = (),
        source: SourceLine | None = None,
    ) -> None:
        super().__init__(failure, details, source)
        self.failure, self.details, self.source = failure, details, source


class TooLargeError(MemoryError):
    """A tile needs more memory than it may use. Raised before that memory is allocated."""

    def __init__(self, needed: int, limit: int, source: SourceLine | None = None) -> None:
        super().__init__(needed, limit, source)
        self.needed, self.limit, self.source = needed, limit, source


class DeviceFullError(TooLargeError):
    """A device has refused memory, although the tile is within its limit."""
