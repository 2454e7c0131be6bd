"""Ending a task early when nobody waits for its result any more, as after Ctrl-C.

A thread cannot be stopped from outside, so a task asks between its tiles whether to go on.
"""

from __future__ import annotations

import sys
import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar

from serrate.execution.worker.resources import this_worker

INTERRUPTED: ContextVar[threading.Event | None] = ContextVar("interrupted", default=None)
"""An event that Serrate sets if the computation that a thread works for is interrupted."""


class Interruption:
    """Tells one task when to stop."""

    def __init__(self) -> None:
        self._event, self._worker, self._earlier = INTERRUPTED.get(), this_worker(), _uncaught()

    def check(self) -> None:
        """Raise if the task's result is no longer wanted."""
        if self._event is not None:
            if self._event.is_set():
                raise CancelledError
        elif self._worker is not None:
            self._check_worker()
        # With `dask.compute` Serrate does not see the interrupt, but Python records it.
        elif isinstance(_uncaught(), KeyboardInterrupt) and _uncaught() is not self._earlier:
            raise CancelledError

    def _check_worker(self) -> None:
        from distributed import Reschedule, Status

        task = self._worker.state.tasks.get(self._worker.get_current_task())
        is_closing = self._worker.status in (Status.closing, Status.closed)
        if task is not None and (is_closing or task.state == "cancelled"):
            # Unlike an error, this does no harm if the result is asked for again meanwhile.
            raise Reschedule


def _uncaught() -> BaseException | None:
    """Return the last exception that ended a script or a notebook's cell."""
    # Asked for every tile. A getattr that fails on a module would word an error each time.
    return vars(sys).get("last_value")
