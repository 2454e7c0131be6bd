"""Compiled code kept between processes. Any number of them may share the folder.

Workers that start together need the same kernels, so each *claims* a kernel before it compiles it,
by creating an empty file, and leaves alone those that others have claimed. A claim is only advice:
it is no lock, so a wrong one costs at worst a short wait, or compiling a kernel twice.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

MOST_BYTES = 256 << 20
"""Past this size, the entries that were used longest ago are removed."""

PATIENCE_SECONDS = 0.5
"""How long to wait for kernels that others have claimed. One takes about a fiftieth of that."""

_POLL_SECONDS = 0.002
_SAVED_BETWEEN_CHECKS = MOST_BYTES // 64
_ENTRY = re.compile(r"[a-z-]+[0-9a-f]{40}(\.claim)?|tmp\w+\.partial")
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


def obtain(makers: Mapping[str, Callable[[], bytes]]) -> dict[str, bytes]:
    """Return the bytes for each key: from the cache, from another process, or from its maker."""
    found: dict[str, bytes] = {}
    waiting, deadline = list(makers), None
    while waiting:
        is_late = deadline is not None and time.monotonic() > deadline
        for key in waiting:
            if (content := load(key)) is not None:
                found[key] = content
            elif is_late or _claim(key):
                try:
                    # Another process may have finished it between the look and the claim.
                    if (content := load(key)) is None:
                        save(key, content := makers[key]())
                finally:
                    _release(key)
                found[key] = content
        if waiting := [key for key in waiting if key not in found]:
            # Only this process's clock is used, since a file server's may differ from it.
            deadline = deadline or time.monotonic() + PATIENCE_SECONDS
            time.sleep(_POLL_SECONDS)
    return found


def _claim(key: str) -> bool:
    """Claim an entry if possible. Return False only if another process seems to be making it."""
    if (place := folder()) is not None:
        try:
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            (place / f"{key}.claim").touch(exist_ok=False)
        except FileExistsError:
            # A claim in a folder that this process cannot write could never be cleared.
            return not (place.is_dir() and os.access(place, os.W_OK))
        except OSError:
            pass
    return True


def _release(key: str) -> None:
    if (place := folder()) is not None:
        with contextlib.suppress(OSError):
            (place / f"{key}.claim").unlink()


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
