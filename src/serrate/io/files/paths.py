"""From the paths that a user gives to files."""

from __future__ import annotations

import contextlib
import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, TypeAlias

from fsspec import AbstractFileSystem

from serrate.io.errors import ChangedFileError, MissingFileError, reading
from serrate.io.files import storage
from serrate.io.files.unfinished import MARKER, markers_beside, may_match_parts, require_no_marker
from serrate.io.files.versions import Version, version_of
from serrate.io.files.with_parameters import WithParameters
from serrate.io.wildcards import has_wildcard

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

_HIDDEN = ("_", ".")


@dataclass(frozen=True)
class File:
    """A path in a file system and, in a ROOT file, a tree. Errors call it by its ``name``.

    Attributes:
        folders: The names of the folders between it and the folder or wildcard that found it.
        version: What it was when it was listed or first asked about, if it has been.
    """

    name: str
    system: AbstractFileSystem
    path: str
    tree: str | None = None
    folders: tuple[str, ...] = ()
    version: Version | None = field(default=None, compare=False)

    @property
    def is_local(self) -> bool:
        """Whether it is on a disk of this machine."""
        return storage.is_local(self.system)

    def size(self) -> int | None:
        """Return its bytes, if they have been asked for."""
        return None if self.version is None else self.version.size

    def identity(self) -> object:
        """Return what is the same for every name of the file's tree, through any links."""
        with contextlib.suppress(OSError):
            # Some network file systems number no inodes, so use those only for hard links.
            if self.is_local and (status := os.stat(self.path)).st_nlink > 1:
                return status.st_dev, status.st_ino, self.tree
        return self.system, os.path.realpath(self.path) if self.is_local else self.path, self.tree

    def with_version(self) -> File:
        """Return the file with its version, which is asked for if it is not known."""
        if self.version is not None:
            return self
        with reading(self.name):
            return replace(self, version=version_of(self.system, self.path))

    def require_unchanged(self) -> None:
        """Raise if the file is no longer at its version."""
        if self.version is not None:
            with reading(self.name):
                now = version_of(self.system, self.path)
            if self.version.is_replaced_by(now):
                raise ChangedFileError(self.name, "it has changed since the reader was called")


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
        system, path = storage.locate(url, storage_options)
        if (system, path, tree) not in given:
            own = given[system, path, tree] = []
            for file in _files_at(url, system, path, tree, suffixes, len(paths) == 1):
                if (identity := file.identity()) not in seen:
                    seen.add(identity)
                    own.append(file)
        files += given[system, path, tree]
    named = [file for file in files if not file.path.startswith(storage.WEB)]
    for system, marker in {(x.system, k) for x in named for k in markers_beside(x.path)}:
        with reading(storage.name_of(system, marker)):
            require_no_marker(system, filter(partial(storage.kind_at, system), [marker]), suffixes)
    return files


def _files_at(
    url: str,
    system: AbstractFileSystem,
    path: str,
    tree: str | None,
    suffixes: tuple[str, ...],
    is_alone: bool,
) -> list[File]:
    is_plain = storage.is_local(system) or isinstance(system, WithParameters)
    name = storage.name_of(system, path) if is_plain else url
    with reading(name):
        found = _expand(url, system, path, suffixes, is_alone)
    if found is None:
        return [File(name, system, path, tree)]
    if not found:
        raise MissingFileError(name, "no file matches it")
    files = []
    for each, info in sorted(found.items()):
        folders = tuple(_below(path, each)[:-1])
        # Other listings do not say just what a question about the one file would.
        is_told = not storage.is_local(system) and not {"ETag", "mtime"}.isdisjoint(info)
        version = Version.told(info) if is_told else None
        files.append(File(storage.name_of(system, each), system, each, tree, folders, version))
    if any(markers_beside(file.path) for file in files) and not path.startswith(storage.WEB):
        # A write may have been published, and its marker cleared, since the listing. If the parts
        # are the same once their versions are known, the tasks will notice any later write.
        files = [x.with_version() if x.is_local and markers_beside(x.path) else x for x in files]
        with reading(name):
            again = _expand(url, system, path, suffixes, is_alone) or {}
        if {*filter(markers_beside, found)} != {*filter(markers_beside, again)}:
            raise ChangedFileError(name, "it was being written while it was listed")
    return files


def _expand(
    url: str, system: AbstractFileSystem, path: str, suffixes: tuple[str, ...], is_alone: bool
) -> dict[str, Any] | None:
    """Return the files of a glob or a folder, and what is told of each; None for a plain file."""
    is_local, is_web = storage.is_local(system), path.startswith(storage.WEB)
    is_glob = has_wildcard(path.partition("?")[0] if is_web else path)
    if is_glob and not (is_local and os.path.exists(path)):
        system.dircache.clear()
        matches = system.glob(path, detail=True)
        if not is_web and may_match_parts(path):
            folders = path.rpartition("/")[0] + "/**" * ("**" in posixpath.basename(path))
            require_no_marker(system, system.glob(f"{folders}/{MARKER}*"), suffixes)
        asked = tuple(part[0] for part in _below(path, path) if part.startswith(_HIDDEN))
        files = {each: info for each, info in matches.items() if info["type"] != "directory"}
        return {k: info for k, info in files.items() if _is_visible(_below(path, k), asked)}
    # Each question to a server is a round trip, and a web server answers with the whole file.
    worth_asking = is_local or (is_alone and not is_web and not path.endswith(suffixes))
    if not (
        storage.kind_at(system, path) == "directory"
        if worth_asking
        else url.partition("?")[0].endswith("/")
    ):
        return None
    system.dircache.clear()
    found = system.find(path, detail=True)
    require_no_marker(
        system, [k for k in found if _is_visible([*_below(path, k)[:-1], ""])], suffixes
    )
    visible = {each: info for each, info in found.items() if _is_visible(_below(path, each))}
    named = {each: info for each, info in visible.items() if each.lower().endswith(suffixes)}
    return named or {k: info for k, info in visible.items() if not posixpath.splitext(k)[1]}


def _below(pattern: str, path: str) -> list[str]:
    """Return the parts of a path that a folder, or the start of a glob, does not spell out."""
    fixed = pattern.rstrip("/").split("/")
    if not path.startswith(pattern.rstrip("/") + "/"):
        fixed = list(takewhile(lambda part: not has_wildcard(part), fixed))
    return path.split("/")[len(fixed) :]


def _is_visible(parts: Sequence[str], asked: tuple[str, ...] = ()) -> bool:
    """Return whether no part starts like a hidden name, unless it starts as ``asked``.

    A folder such as ``_run=1`` is a key, and is not hidden.
    """
    names = [x for x in parts[:-1] if not (x.startswith("_") and "=" in x)] + [*parts[-1:]]
    return all(name.startswith(asked) or not name.startswith(_HIDDEN) for name in names)
