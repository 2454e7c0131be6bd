"""Making a file system let go of a file that has been replaced.

XRootD's keeps each file open for a while, and would go on serving the old bytes. It closes the file
when asked to forget it, which must not happen while another thread is reading.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fsspec import AbstractFileSystem

from serrate.io.files.versions import Version

_MOST_HANDLES = 4096
_lock = threading.Lock()


class Handle:
    """Stands for whatever a file system keeps open of one file."""

    def __init__(self, system: AbstractFileSystem, path: str) -> None:
        self._system, self._path = system, path
        self._version: Version | None = None
        self._readers, self._changed = 0, threading.Condition()

    def move_to(self, version: Version) -> None:
        """Have the file opened anew, unless it is certainly at the version that it last had."""
        with self._changed:
            if self._version is not None and (self._version != version or self._version.is_fresh):
                self._changed.wait_for(lambda: not self._readers)
                self._system.invalidate_cache(self._path)
            self._version = version

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the file open while it is read."""
        with self._changed:
            self._readers += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= 1
                self._changed.notify_all()


def handle_of(system: AbstractFileSystem, path: str) -> Handle:
    """Return the one `Handle` of a remote file."""
    with _lock:
        return _handle(system, path)


_handle = functools.lru_cache(_MOST_HANDLES)(Handle)
