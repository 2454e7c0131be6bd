"""Trying again after transient errors, such as a server's timeout."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

from serrate.io.errors import MissingFileError, UnreadableFileError

T = TypeVar("T")

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_jitter = random.Random()


def retrying(
    attempt: Callable[[], T], retries: int, should_retry: Callable[[Exception], bool]
) -> T:
    """Call ``attempt``, and retry up to ``retries`` times, doubling the wait each time."""
    wait = _FIRST_WAIT
    for _ in range(retries):
        try:
            return attempt()
        except Exception as error:
            if not should_retry(error):
                raise
        # Uneven, so that the workers that one outage stopped do not all come back at once.
        time.sleep(wait * _jitter.uniform(0.5, 1.0))
        wait = min(2 * wait, _LONGEST_WAIT)
    return attempt()


def is_transient(error: BaseException | None) -> bool:
    """Return whether a read that failed with this error might succeed if tried again."""
    if not isinstance(error, UnreadableFileError) or isinstance(error, MissingFileError):
        return False
    # Remote file systems raise all kinds of errors, so any may be transient. For a local file,
    # only an error from the operating system may be.
    cause = error.__cause__
    is_from_system = isinstance(cause, OSError) and cause.errno is not None
    return "://" in error.file or (is_from_system and not isinstance(cause, PermissionError))
