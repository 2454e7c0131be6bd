"""A progress bar that counts partitions, in a terminal, a log or a notebook.

Each bar has a *topic*, which travels to the tasks in their `Settings`. A task that ends says so
under that topic: as an event of dask's on a cluster, and by a plain call in this process.
"""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import threading
import uuid
from collections.abc import Iterator
from typing import Any

from serrate.execution.client import cluster_client
from serrate.execution.settings import Settings
from serrate.execution.worker.resources import this_worker

_FORMAT = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} partitions [{elapsed}<{remaining}]"
_SECONDS_ON_SCREEN, _SECONDS_IN_A_LOG = 0.1, 30.0

_showing: dict[str, Progress] = {}


class Progress:
    """One bar, which appears when it is first told what to expect."""

    def __init__(self) -> None:
        self.topic = f"serrate-progress-{uuid.uuid4().hex}"
        self._bar: Any = None
        self._lock = threading.Lock()

    def expect(self, partitions: int) -> None:
        """Take note that so many more partitions are about to run."""
        from tqdm.auto import tqdm  # Slow to import, and most computations show no bar.

        if self._bar is not None:
            self._bar.total += partitions
            return
        if sys.stderr is None:
            return
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        pause = _SECONDS_ON_SCREEN if is_watched else _SECONDS_IN_A_LOG
        self._bar = tqdm(
            total=partitions, bar_format=_FORMAT, mininterval=pause, maxinterval=pause, miniters=1
        )

    def advance(self, event: object = None) -> None:
        """Count a finished partition, but never fill the bar, which only `close` does.

        The partitions of a worker that dies are run again, and so may be counted twice.
        """
        with self._lock:
            if self._bar is not None and self._bar.n + 1 < self._bar.total:
                self._bar.update()

    def close(self, is_done: bool) -> None:
        """Leave the bar as it stands, or full."""
        with self._lock:
            bar, self._bar = self._bar, None
        if bar is not None:
            bar.n = bar.total if is_done else bar.n
            bar.close()


@contextlib.contextmanager
def with_progress(settings: Settings, is_shown: bool, scheduler: Any) -> Iterator[Settings]:
    """Yield the settings with which jobs on a scheduler advance a bar, if one is to be shown."""
    if not is_shown:
        yield settings
        return
    progress, client, is_done = Progress(), cluster_client(scheduler), False
    _showing[progress.topic] = progress
    if client is not None:
        client.subscribe_topic(progress.topic, progress.advance)
    try:
        yield dataclasses.replace(settings, progress_topic=progress.topic)
        is_done = True
    finally:
        progress.close(is_done)
        del _showing[progress.topic]
        if client is not None and client.status == "running":
            client.unsubscribe_topic(progress.topic)


def expect_partitions(topic: str | None, count: int) -> None:
    """Lengthen a topic's bar, if there is one."""
    if topic in _showing:
        _showing[topic].expect(count)


def partition_ended(topic: str) -> None:
    """Advance a topic's bar, from a task."""
    if (worker := this_worker()) is not None:
        worker.log_event(topic, None)
    elif topic in _showing:
        _showing[topic].advance()
