"""Trying again after transient errors, such as a server's timeout."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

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
