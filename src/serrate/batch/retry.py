"""Trying again after errors that may pass."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

from serrate.io.errors import MissingFileError, UnreadableFileError

T = TypeVar("T")

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_jitter = random.Random()


def retrying(attempt: Callable[[], T], retries: int, may_pass: Callable[[Exception], bool]) -> T:
    """Return what a function returns. Each wait before another try is twice as long."""
    wait = _FIRST_WAIT
    for _ in range(retries):
        try:
            return attempt()
        except Exception as error:
            if not may_pass(error):
                raise
        # Uneven, so that the workers that one outage stopped do not all come back at once.
        time.sleep(wait * _jitter.uniform(0.5, 1.0))
        wait = min(2 * wait, _LONGEST_WAIT)
    return attempt()


def is_passing(error: BaseException | None) -> bool:
    """Return whether a file that could not be read might be the next time."""
    if not isinstance(error, UnreadableFileError) or isinstance(error, MissingFileError):
        return False
    # Each remote file system has errors of its own. Of local ones, only the system's may pass.
    cause = error.__cause__
    is_from_system = isinstance(cause, OSError) and cause.errno is not None
    return "://" in error.file or (is_from_system and not isinstance(cause, PermissionError))
