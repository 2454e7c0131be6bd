"""The progress of a batch run, from the events that its workers log."""

from __future__ import annotations

import datetime
import sys
import time
import uuid

import click

_SECONDS_BETWEEN_LINES = 30.0
_SECONDS_BETWEEN_REDRAWS = 0.1


class RunProgress:
    """Redraws one line on a terminal. Elsewhere, prints one at each tenth, or when it is slow."""

    def __init__(self) -> None:
        self.topic = f"serrate-progress-{uuid.uuid4().hex}"
        self._is_terminal = sys.stderr.isatty()
        self._done = self._total = 0
        self._began = self._shown = time.monotonic()

    def expect(self, partitions: int) -> None:
        """Take note that so many more partitions are about to run."""
        if not self._total:
            self._began = time.monotonic()
        self._total += partitions

    def advance(self, event: object) -> None:
        """Count a partition. Those of a dead worker come again, so only `finish` is the end."""
        if self._done + 1 >= self._total:
            return
        self._done += 1
        pause = _SECONDS_BETWEEN_REDRAWS if self._is_terminal else _SECONDS_BETWEEN_LINES
        is_tenth = 10 * self._done // self._total > 10 * (self._done - 1) // self._total
        if is_tenth or time.monotonic() - self._shown > pause:
            self._show()

    def finish(self) -> None:
        """Show that every partition has run."""
        self._done = self._total
        self._show()
        if self._is_terminal:
            click.echo(err=True)

    def _show(self) -> None:
        self._shown = time.monotonic()
        rate = self._done / max(self._shown - self._began, 1e-9)
        left = datetime.timedelta(seconds=round((self._total - self._done) / rate) if rate else 0)
        line = f"{self._done:,}/{self._total:,} partitions, {rate:,.2f} a second, {left} left"
        click.echo(
            f"\r{line}\x1b[K" if self._is_terminal else line, nl=not self._is_terminal, err=True
        )
