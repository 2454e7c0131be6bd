"""From the paths that a user gives to files."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, TypeAlias

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from serrate.io.errors import MissingFileError, reading

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

_HIDDEN = ("_", ".")


@dataclass(frozen=True)
class File:
    """A path in a file system and, in a ROOT file, a tree. Errors call it by its ``name``.

    Attributes:
        folders: The names of the folders between it and the folder or wildcard that found it.
    """

    name: str
    system: AbstractFileSystem
    path: str
    tree: str | None = None
    folders: tuple[str, ...] = ()
    listed_size: int | None = field(default=None, compare=False)

    @property
    def is_local(self) -> bool:
        """Whether it is on a disk of this machine."""
        return isinstance(self.system, LocalFileSystem)

    def size(self) -> int | None:
        """Return its bytes, if they are known without asking a server."""
        return stamp[0] if (stamp := self.stamp()) else self.listed_size

    def identity(self) -> object:
        """Return what is the same for every name of the file's tree, through any links."""
        with contextlib.suppress(OSError):
            # Some network file systems number no inodes, so use those only for hard links.
            if self.is_local and (status := os.stat(self.path)).st_nlink > 1:
                return status.st_dev, status.st_ino, self.tree
        return self.system, os.path.realpath(self.path) if self.is_local else self.path, self.tree

    def stamp(self) -> tuple[int, ...] | None:
        """Return what changes when a local file is rewritten; None if it is remote or missing."""
        if not self.is_local:
            return None
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def real_name(name: str) -> str:
    """Return a name that is the same for every path to one local file, through any links."""
    return name if "://" in name else os.path.realpath(name)


def listed(paths: Paths) -> list[str]:
    """Return one path, or several, as a list of strings."""
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    given: list[Any] = list(paths) if several else [paths]  # type: ignore[arg-type]
    for path in given:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                f"a path must be a string or a pathlib.Path, not {type(path).__name__}\n"
                "Give a path, glob, folder or URL, or a list of them."
            )
    if isinstance(paths, set | frozenset):
        given.sort(key=os.fspath)
    return [os.fspath(path) for path in given]


def find_files(
    paths: Sequence[tuple[str, str | None]],
    suffixes: tuple[str, ...],
    storage_options: Mapping[str, Any] | None,
) -> list[File]:
    """Return the files that paths name, in order, each with its path's tree. Globs are sorted.

    A file that several patterns or links lead to is there once. But a path that is given again,
    just as it was, is meant, and its files are repeated.
    """
    if not paths or not all(url for url, _ in paths):
        raise ValueError("no file was given\nGive a path, glob, folder or URL, or a list of them.")
    files: list[File] = []
    given: dict[object, list[File]] = {}
    seen: set[object] = set()
    for url, tree in paths:
        system, path = url_to_fs(url, **(storage_options or {}))
        if (system, path, tree) not in given:
            own = given[system, path, tree] = []
            for file in _files_at(url, system, path, tree, suffixes, len(paths) == 1):
                if (identity := file.identity()) not in seen:
                    seen.add(identity)
                    own.append(file)
        files += given[system, path, tree]
    return files


def _files_at(
    url: str,
    system: AbstractFileSystem,
    path: str,
    tree: str | None,
    suffixes: tuple[str, ...],
    is_alone: bool,
) -> Iterator[File]:
    is_local = isinstance(system, LocalFileSystem)
    with reading(url):
        found = _expand(url, system, path, suffixes, is_alone)
    if found is None:
        yield File(path if is_local else url, system, path, tree)
    elif not found:
        raise MissingFileError(path if is_local else url, "no file matches it")
    for each, size in sorted((found or {}).items()):
        name = each if is_local else system.unstrip_protocol(each)
        yield File(name, system, each, tree, tuple(_below(path, each)[:-1]), size)


def _expand(
    url: str, system: AbstractFileSystem, path: str, suffixes: tuple[str, ...], is_alone: bool
) -> dict[str, int | None] | None:
    """Return the files of a glob or a folder, and their sizes; None for a plain file."""
    is_local = isinstance(system, LocalFileSystem)
    is_web = path.startswith(("http://", "https://"))
    has_wildcard = re.search(r"[*?[]", path.partition("?")[0] if is_web else path)
    if has_wildcard and not (is_local and os.path.exists(path)):
        system.invalidate_cache()
        matches = system.glob(path, detail=True)
        files = {k: x.get("size") for k, x in matches.items() if x["type"] != "directory"}
        asked = tuple(part[0] for part in _below(path, path) if part.startswith(_HIDDEN))
        return {
            each: size for each, size in files.items() if _is_visible(_below(path, each), asked)
        }
    # Each question to a server is a round trip, and a web server answers with the whole file.
    worth_asking = is_local or (is_alone and not is_web and not path.endswith(suffixes))
    if not (system.isdir(path) if worth_asking else url.endswith("/")):
        return None
    system.invalidate_cache()
    found = system.find(path, detail=True).items()
    visible = {each: info.get("size") for each, info in found if _is_visible(_below(path, each))}
    named = {each: size for each, size in visible.items() if each.endswith(suffixes)}
    return named or {k: size for k, size in visible.items() if not posixpath.splitext(k)[1]}


def _below(pattern: str, path: str) -> list[str]:
    """Return the parts of a path that a folder, or the start of a glob, does not spell out."""
    fixed = pattern.rstrip("/").split("/")
    if not path.startswith(pattern.rstrip("/") + "/"):
        fixed = list(takewhile(lambda part: not re.search(r"[*?[]", part), fixed))
    return path.split("/")[len(fixed) :]


def _is_visible(parts: Sequence[str], asked: tuple[str, ...] = ()) -> bool:
    """Return whether no part starts like a hidden name, unless it starts as ``asked``.

    A folder such as ``_run=1`` is a key, and is not hidden.
    """
    names = [x for x in parts[:-1] if not (x.startswith("_") and "=" in x)] + [*parts[-1:]]
    return all(name.startswith(asked) or not name.startswith(_HIDDEN) for name in names)
