"""Compiled code kept between processes. Any number of them may share the folder."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
from pathlib import Path

MOST_BYTES = 256 << 20
"""Past this size, the entries that were used longest ago are removed."""

_SAVED_BETWEEN_CHECKS = MOST_BYTES // 64
_ENTRY = re.compile(r"[a-z-]+[0-9a-f]{40}|tmp\w+\.partial")
_DIGEST_BYTES = hashlib.sha256().digest_size

_unchecked_bytes: dict[Path, int] = {}
"""What this process has saved in each folder since it last looked at the folder's size."""


def folder() -> Path | None:
    """Return the cache's folder, or None if ``SERRATE_CACHE_DIR`` is set and empty."""
    chosen = os.environ.get("SERRATE_CACHE_DIR")
    if chosen is not None:
        return Path(chosen) if chosen else None
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return base / "serrate" / "kernels" if base.is_absolute() else None


def load(key: str) -> bytes | None:
    """Return what was saved under a key, unless it is absent or damaged."""
    place = folder()
    if place is None:
        return None
    try:
        stored = (place / key).read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(place / key)
    content = stored[_DIGEST_BYTES:]
    return content if stored[:_DIGEST_BYTES] == _digest(key, content) else None


def save(key: str, content: bytes) -> None:
    """Save bytes under a key, if the folder can be written."""
    place = folder()
    if place is None:
        return
    with contextlib.suppress(OSError):
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=place, suffix=".partial")
        try:
            with open(descriptor, "wb") as file:
                file.write(_digest(key, content) + content)
            os.replace(partial, place / key)
        finally:
            Path(partial).unlink(missing_ok=True)
        # Listing a full cache takes a while, so do it at the first save and then seldom.
        saved = _unchecked_bytes.get(place, _SAVED_BETWEEN_CHECKS) + len(content)
        _unchecked_bytes[place] = saved if saved < _SAVED_BETWEEN_CHECKS else 0
        if saved >= _SAVED_BETWEEN_CHECKS:
            _trim(place)


def _trim(place: Path) -> None:
    entries = []
    for entry in os.scandir(place):
        # The user may have chosen a folder that holds other files too.
        if _ENTRY.fullmatch(entry.name):
            with contextlib.suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    excess = sum(size for _, size, _ in entries) - MOST_BYTES
    for _, size, path in sorted(entries):
        if excess <= 0:
            return
        Path(path).unlink(missing_ok=True)
        excess -= size


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
