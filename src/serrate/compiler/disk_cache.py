"""Compiled code kept between processes. Any number of them may share the folder."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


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


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
