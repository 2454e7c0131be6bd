"""The things outside a program that a user's function can depend on, and their present state."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import fsspec
from fsspec.core import url_to_fs

from serrate.batch.checkpoint.packages import package_digest
from serrate.io.files.versions import version_of

Kind: TypeAlias = Literal["file", "tree", "listing", "exists", "log", "url", "variable", "package"]

_MOST_FILES = 10_000
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,9}$")
_MOST_SEARCHED = 1 << 16
_UNQUOTED_TABLE = re.compile(r"\b(?:from|join)\s+([\w.]+)", re.IGNORECASE)
_URL = re.compile(r"(\w+::)*[a-z][a-z0-9]+://\S+$")


class UntrackedError(Exception):
    """A function depends on something whose changes cannot be noticed."""


class Dependency(NamedTuple):
    """Something that a result depends on. A relative path starts at the worker's folder.

    A ``tree`` is all the files under a folder, and a ``listing`` only the names in one. The
    ``variable`` with no name stands for the names of all environment variables. A ``log`` is
    SQLite's write-ahead log.
    """

    kind: Kind
    name: str

    def state(self, ignored: str) -> object:
        """Return a value that changes when this does. The folder ``ignored`` plays no part."""
        match self.kind:
            case "variable":
                return os.environ.get(self.name) if self.name else sorted(os.environ)
            case "package":
                return package_digest(self.name)
            case "exists":
                return os.path.isfile(self.name), os.path.isdir(self.name)
            case "listing":
                return sorted(os.listdir(self.name)) if os.path.isdir(self.name) else None
            case "tree":
                return [(path, _local_version(path)) for path in files_under(self.name, ignored)]
            case "log":
                # Merely reading a database makes an empty log, and touches any that it has.
                with contextlib.suppress(OSError):
                    status = os.stat(self.name)
                    return (status.st_size, status.st_mtime_ns) if status.st_size else None
                return None
            case "url":
                return _remote_version(self.name)
        return _local_version(self.name)


def files_under(folder: str, ignored: str) -> Iterator[str]:
    """Yield the files under a folder, in a fixed order, except those under ``ignored``."""
    seen, count = {ignored}, 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(set(folders) - {"__pycache__"})
        count += 1 + len(names)
        if count > _MOST_FILES:
            raise UntrackedError(
                f"a function names the folder {folder}, which has too many files to check\n"
                "Give it the paths of the files that it reads."
            )
        yield from (os.path.join(parent, name) for name in sorted(names))


def as_name(value: object) -> str | None:
    """Return a value as text, if it could name a file or an environment variable."""
    if not isinstance(value, str | bytes | os.PathLike):
        return None
    try:
        raw = os.fspath(value)
        text = str(os.fsdecode(raw)) if 0 < len(raw) <= 4096 else ""
    except Exception:  # Some paths to remote files refuse to be local ones.
        text = str(value)
    return text if text and text.isprintable() else None


def names_within(value: object) -> list[str]:
    """Return what might name a file or a folder within text, such as SQL, or a small pickle."""
    if not isinstance(value, str | bytes) or len(value) > _MOST_SEARCHED:
        return []
    if isinstance(value, str):
        # In a piece of an f-string, either side of a quote may be the quoted one.
        pieces = re.split("['\"]", value)
        unquoted = filter(has_extension, _UNQUOTED_TABLE.findall(value))
        return [*pieces, *unquoted] if len(pieces) > 1 else list(unquoted)
    runs = re.split("[\x00-\x1f\ufffd]", value.decode(errors="replace"))
    names = [x for x in runs if len(x) > 4 and (has_extension(x) or "/" in x or x.isidentifier())]
    # The byte before a long name is its length, which may look like a letter.
    return [*names, *(name[1:] for name in names if len(name) > 32)]


def names_in_file(path: str) -> set[str]:
    """Return the words and quoted strings of a small text file that end as files' names do."""
    with contextlib.suppress(OSError, UnicodeError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MOST_SEARCHED:
            text = Path(path).read_text(encoding="utf-8-sig")
            names = map(as_name, [*names_within(text), *re.split(r"[\s,;=]", text)])
            return {name for name in names if name and has_extension(name)}
    return set()


def has_extension(name: str) -> bool:
    """Return whether some text ends as a file's name does."""
    return _EXTENSION.search(name) is not None


def is_url(name: str) -> bool:
    """Return whether some text is a URL."""
    return _URL.match(name) is not None


def _local_version(path: str) -> object:
    try:
        return version_of(fsspec.filesystem("file"), path)
    except OSError:
        return None


def _remote_version(url: str) -> object:
    remedy = "Read it before the run, and let the function hold what it needs."
    if "?" in url or "@" in url:
        # The names of dependencies are stored in the checkpoint, which is no place for a token.
        raise UntrackedError(f"a function reads a URL with a query or credentials\n{remedy}")
    try:
        system, path = url_to_fs(url)
        versions = [(x, version_of(system, x)) for x in sorted(system.find(path))]
    except Exception as error:  # Each file system has errors of its own.
        raise UntrackedError(f"cannot tell whether {url} has changed: {error}\n{remedy}") from error
    if not versions or any(version.tag is None for _, version in versions):
        raise UntrackedError(f"the server of {url} does not tell when it changed\n{remedy}")
    return versions
