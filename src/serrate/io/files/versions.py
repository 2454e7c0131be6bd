"""Telling whether a file is still the one that was seen before."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from fsspec import AbstractFileSystem

from serrate.io.files import storage

_TAGS = ("etag", "generation", "content-md5", "md5hash", "digest")
_TIMES = ("mtime", "lastmodified", "last-modified", "last_modified", "updated", "created")
_SERVER_CLOCK_ERROR_SECONDS = 600
_DISK_CLOCK_ERROR_SECONDS = 2


@dataclass(frozen=True)
class Version:
    """What a file system said about a file at one moment.

    Attributes:
        tag: What changes when the file is written; None if only the size is told.
        written, seen: When it was last changed, if that is told, and when this was asked.
        modified: A local file's time of modification, which a copy can keep.
        machine: The name of the machine that asked.
    """

    size: int | None
    tag: str | None
    written: float | None = field(compare=False, repr=False)
    seen: float = field(default_factory=time.time, compare=False, repr=False)
    modified: float | None = field(default=None, compare=False, repr=False)
    machine: str = field(default_factory=platform.node, compare=False, repr=False)

    @classmethod
    def told(cls, info: Mapping[str, Any]) -> Version:
        """Return the version in an answer of fsspec's."""
        facts = {key.lower(): value for key, value in info.items() if value}
        written = next((_seconds(facts[key]) for key in _TIMES if key in facts), None)
        tag = next((facts[key] for key in _TAGS if key in facts), written)
        return cls(info.get("size"), None if tag is None else str(tag), written)

    @property
    def is_fresh(self) -> bool:
        """Whether it is so new that a server that counts in seconds might miss a second write."""
        return self.written is not None and self.seen - self.written < 2

    def is_replaced_by(self, later: Version) -> bool:
        """Return whether the file has changed in between."""
        return self.size != later.size or (self.tag != later.tag and not self._has_copy(later))

    def _has_copy(self, later: Version) -> bool:
        """Return whether another tag may only be that of a copy, which was there all along.

        Age is all that tells a copy at another site. A local copy must also be on another machine
        and have kept the time of modification, or it could be another old file that a link now
        leads to.
        """
        if later.written is None:
            return False
        age = self.seen - later.written
        if self.modified is None or later.modified is None:
            return age > _SERVER_CLOCK_ERROR_SECONDS
        earlier, other = sorted([self.modified, later.modified])
        # Tools such as tar and scp keep only the whole seconds.
        has_kept_time = earlier in (other, int(other))
        return self.machine != later.machine and has_kept_time and age > _DISK_CLOCK_ERROR_SECONDS


def version_of(system: AbstractFileSystem, path: str) -> Version:
    """Ask for a file's version."""
    if not storage.is_local(system):
        return Version.told(storage.info(system, path))
    status = os.stat(path)
    tag = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    written = max(status.st_mtime, status.st_ctime)
    return Version(status.st_size, tag, written, modified=status.st_mtime)


def _seconds(moment: Any) -> float | None:
    if isinstance(moment, str):
        parse = datetime.fromisoformat if moment[0].isdigit() else parsedate_to_datetime
        try:
            moment = parse(moment)
        except ValueError:
            return None
    return float(moment.timestamp() if isinstance(moment, datetime) else moment)
