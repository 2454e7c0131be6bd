"""A digest of an installed package's files, which changes even if its version does not."""

from __future__ import annotations

import base64
import csv
import functools
import glob
import hashlib
import os
import sys
import uuid
from collections.abc import Iterator

from serrate.execution.user_code.origin import STARTED_NS, locations, package_of

_PROCESS = uuid.uuid4().hex


def package_digest(package: str) -> str:
    """Return a digest of a top-level package. Identical installations have the same one."""
    parts: list[object] = []
    changed = set()
    for location in locations(package):
        root = os.path.dirname(location)
        recorded = _recorded(root, package)
        for path in _files(location):
            name, status = os.path.relpath(path, root), os.stat(path)
            content, size, written_ns = recorded.get(name, ("", "", 0))
            # The installer's hashes spare reading a large library, unless it was edited since.
            if not content or size != str(status.st_size) or status.st_mtime_ns > written_ns:
                content = _hash(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            parts.append((name, content))
            if status.st_ctime_ns > STARTED_NS:
                changed.add(path)
    # This process may still be running the code that those files held before. What it computes is
    # then good for no other process, nor for this one once the module is reloaded.
    for name, module in list(sys.modules.items()) if changed else ():
        if package_of(name) == package and getattr(module, "__file__", None) in changed:
            parts.append((_PROCESS, name, id(module.__spec__)))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _files(location: str) -> Iterator[str]:
    if os.path.isfile(location):
        yield location
    for folder, folders, names in os.walk(location):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from filter(os.path.isfile, (os.path.join(folder, x) for x in sorted(names)))


def _recorded(root: str, package: str) -> dict[str, tuple[str, str, int]]:
    """Return each file's hash and size as its installer noted them, and when it did so."""
    found: dict[str, tuple[str, str, int]] = {}
    for record in glob.glob(os.path.join(glob.escape(root), f"{package}-*.dist-info", "RECORD")):
        written_ns = os.stat(record).st_mtime_ns
        with open(record, encoding="utf-8", newline="") as file:
            rows = [row for row in csv.reader(file) if len(row) == 3]
        found |= {os.path.normpath(name): (hash, size, written_ns) for name, hash, size in rows}
    return found


@functools.cache
def _hash(path: str, *version: int) -> str:
    """Return a file's hash as an installer spells it. The ``version`` is for the cache."""
    with open(path, "rb") as file:
        hash = hashlib.file_digest(file, "sha256").digest()
    return f"sha256={base64.urlsafe_b64encode(hash).decode().rstrip('=')}"
