"""A progress bar for the tasks of a scheduler that runs in this process."""

from __future__ import annotations

import sys
from typing import Any

import click
from distributed.diagnostics.plugin import SchedulerPlugin

_WIDTH = 40


class ProgressBar(SchedulerPlugin):
    """Redraws one line on a terminal. Elsewhere, prints a plain line at each quarter."""

    def __init__(self) -> None:
        self._total = 0
        self._done: set[Any] = set()

    def update_graph(self, scheduler: Any, *, tasks: list[Any], **details: Any) -> None:
        self._total += len(tasks)

    def transition(self, key: Any, start: str, finish: str, *args: Any, **details: Any) -> None:
        if finish != "memory" or key in self._done:
            return
        self._done.add(key)
        done, total = len(self._done), self._total
        line = f"[{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total} tasks"
        if sys.stdout.isatty():
            click.echo(f"\r{line}", nl=done == total)
        elif 4 * done // total > 4 * (done - 1) // total:
            click.echo(line)
