"""Where a writer's files go, and how they all take their places together.

A folder has a numbered file, or *part*, for each partition. Each task *stages* its part, under a
hidden name that comes from its bytes. When all are staged, one task *publishes* them: it sets a
marker, renames them, removes the old parts, and clears the marker. Readers refuse a folder that has
the marker, so they see the old parts, the new ones, or an error. A folder with no old parts has the
marker from the start.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import posixpath
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from fsspec import AbstractFileSystem

from serrate.io.files import storage
from serrate.io.files.paths import PathLike, listed, real_name
from serrate.io.files.unfinished import PART, marker_for
from serrate.io.wildcards import has_wildcard

_THREADS = 16
_END_BYTES = 1 << 16
_MARKER_TEXT = b"Serrate has begun to write this folder, and has not finished.\n"


class Part(NamedTuple):
    """A partition's file, known by two hashes: of all its bytes, and of its size and its ends."""

    number: int
    content: int
    ends: int

    @classmethod
    def of(cls, number: int, file: IO[bytes]) -> Part:
        """Return the part that an open file is."""
        file.seek(0)
        return cls(number, _short(hashlib.file_digest(file, "sha256")), _ends_of(file))  # type: ignore[call-overload]


def _ends_of(file: IO[bytes]) -> int:
    size = file.seek(0, os.SEEK_END)
    digest = hashlib.sha256(b"%d " % size)
    for start in (0, max(size - _END_BYTES, 0)):
        file.seek(start)
        digest.update(file.read(_END_BYTES))
    return _short(digest)


def _short(digest: Any) -> int:
    """Return as much of a hash as fits in an int64."""
    return int.from_bytes(digest.digest()[:8]) >> 1


class _Changes(NamedTuple):
    """The paths in a folder, the place of each staged part, and the old parts that are to go."""

    there: set[str]
    moves: dict[str, str]
    going: set[str]


def _each(function: Callable[[Any], None], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(function, items))


@dataclass(frozen=True)
class Destination:
    """A folder of parts, or else a single file. ``needs_whole_files`` is that of its writer."""

    system: AbstractFileSystem
    path: str
    suffix: str
    overwrite: bool
    is_file: bool = False
    needs_whole_files: bool = False

    @classmethod
    def at(
        cls, url: PathLike, suffix: str, overwrite: bool, storage_options: Mapping[str, Any] | None
    ) -> Destination:
        """Return the folder at a path or URL. A relative path is made absolute."""
        if not isinstance(url, str | os.PathLike) or not listed(url)[0]:
            raise TypeError(f"cannot write to {url!r}\nGive the path or URL of a folder.")
        destination = cls(*storage.locate(os.fspath(url), storage_options), suffix, overwrite)
        if not storage.is_local(destination.system) and has_wildcard(destination.path):
            raise ValueError(
                f"cannot write to {destination.name}, since it would be read as a pattern\n"
                "Choose a name without *, ? or [."
            )
        return destination

    @property
    def name(self) -> str:
        """What messages call it."""
        return storage.name_of(self.system, self.path)

    @property
    def real_name(self) -> str:
        """A name that is the same for every path to it."""
        return real_name(self.name)

    def within(self, folder: str) -> Destination:
        """Return a subfolder. If ``folder`` is empty or is this one's own name, return this one."""
        if folder in ("", posixpath.basename(self.path)):
            return self
        return dataclasses.replace(self, path=self._path_of(folder))

    def url_of(self, number: int) -> str:
        """Return the path or URL at which a part is read."""
        return storage.url_of(self.system, self._final(number))

    def is_part(self, name: str) -> bool:
        """Return whether a name in the folder is that of a part."""
        return re.fullmatch(PART + re.escape(self.suffix), name) is not None

    def _path_of(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def _final(self, number: int) -> str:
        return self.path if self.is_file else self._path_of(f"serrate-{number:08d}{self.suffix}")

    def _hidden(self, number: int, tag: str) -> str:
        folder, name = posixpath.split(self._final(number))
        return posixpath.join(folder, f".{name}.{tag}.tmp")

    def _staged(self, part: Part) -> str:
        return self._hidden(part.number, f"{part.content:016x}")

    @property
    def _marker(self) -> str:
        return self._path_of(marker_for(self.suffix))

    def _has(self, path: str) -> bool:
        return storage.kind_at(self.system, path) is not None

    def _has_parts(self) -> bool:
        return any(map(self.is_part, storage.names_in(self.system, self.path)))

    def _may_replace(self) -> bool:
        """Return whether parts may be replaced. Those beside a marker are no whole data."""
        return self.overwrite or (not self.is_file and self._has(self._marker))

    def require_free(self) -> None:
        """Refuse to write where something would be lost."""
        kind = storage.kind_at(self.system, self.path)
        if kind is not None and (kind == "directory") == self.is_file:
            error = IsADirectoryError if self.is_file else NotADirectoryError
            found, wanted = ("folder", "file") if self.is_file else ("file", "folder")
            raise error(
                f"{self.name} is a {found}, but a {wanted} is to be written\nGive another path."
            )
        if kind is None or self._may_replace():
            return
        if self.is_file:
            raise _exists(f"{self.name} already exists")
        if self._has_parts():
            raise _exists(f"{self.name} already holds {self.suffix} files from an earlier write")

    def begin(self) -> None:
        """Make the folder, and mark it if it has no old parts for readers to see meanwhile."""
        self.system.makedirs(posixpath.dirname(self._final(0)), exist_ok=True)
        # The first two questions nearly always spare each task a listing.
        if not (
            self.is_file
            or self._has(self._final(0))
            or self._has(self._marker)
            or self._has_parts()
        ):
            self._mark()

    def _mark(self) -> None:
        try:
            storage.put(self.system, io.BytesIO(_MARKER_TEXT), self._marker)
        except OSError:
            # Another task may have been first, on a server that renames onto no existing file.
            if not self._has(self._marker):
                raise

    @contextlib.contextmanager
    def draft(self, number: int) -> Iterator[str]:
        """Give the local path at which to write a part, and remove whatever is left there."""
        self.begin()
        with contextlib.ExitStack() as stack:
            if storage.is_local(self.system):
                path = self._hidden(number, uuid.uuid4().hex)
                stack.callback(storage.remove, self.system, path)
            else:
                path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "part")
            yield path

    def stage(self, number: int, draft: str, signature: Callable[[IO[bytes]], object]) -> Part:
        """Make a draft ready to be published.

        If parts may not be replaced, an existing one is an error unless it has the same
        ``signature``, as when a finished write is run again. It is then kept.
        """
        target = self._final(number)
        with open(draft, "rb+") as ours:
            if not self._may_replace() and self._has(target):
                with self.system.open(target, "rb") as theirs:
                    kept = Part.of(number, theirs)
                    theirs.seek(0)
                    if signature(ours) != signature(theirs):
                        name = storage.name_of(self.system, target)
                        raise _exists(f"{name} already exists, with other rows")
                    return kept
            part = Part.of(number, ours)
            if storage.is_local(self.system):
                os.fsync(ours.fileno())
                os.replace(draft, self._staged(part))
            elif not self._has(self._staged(part)):
                ours.seek(0)
                storage.put(self.system, ours, self._staged(part))
        return part

    def holds(self, part: Part) -> bool:
        """Return whether a part is staged or published, and has not been changed since."""
        for path in filter(self._has, (self._staged(part), self._final(part.number))):
            with self.system.open(path, "rb") as file:
                return Part.of(part.number, file) == part
        return False

    def check(self, parts: Sequence[Part]) -> None:
        """Raise what `publish` would before it changes anything."""
        self._changes(parts)

    def announce(self, parts: Sequence[Part]) -> None:
        """Mark the folder if `publish` will change it, so that several can change as one."""
        self._announce(self._changes(parts))

    def publish(self, parts: Sequence[Part]) -> None:
        """Put staged parts in the place of the old ones. If this is cut short, it can be redone."""
        if self.is_file:
            storage.rename(self.system, self._staged(parts[0]), self.path)
            return
        self.system.makedirs(self.path, exist_ok=True)
        there, moves, going = changes = self._changes(parts)
        self._announce(changes)
        remove = functools.partial(storage.remove, self.system)
        # Some servers rename onto no existing file.
        _each(remove, going)
        _each(lambda path: storage.rename(self.system, path, moves[path]), moves)
        self._sync()
        remove(self._marker)
        hidden = rf"\.{PART}{re.escape(self.suffix)}\..+\.tmp"
        left = there - moves.keys()
        _each(remove, [x for x in left if re.fullmatch(hidden, posixpath.basename(x))])

    def _changes(self, parts: Sequence[Part]) -> _Changes:
        there = {*map(self._path_of, storage.names_in(self.system, self.path))}
        old = {path for path in there if self.is_part(posixpath.basename(path))}
        moves = {self._staged(x): self._final(x.number) for x in parts if self._staged(x) in there}
        kept = [part for part in parts if self._staged(part) not in there]
        going = old - {self._final(part.number) for part in kept}
        if going and not self._may_replace():
            raise _exists(f"{storage.name_of(self.system, min(going))} is from another write")
        _each(self._require_published, kept)
        return _Changes(there, moves, going)

    def _announce(self, changes: _Changes) -> None:
        if (changes.moves or changes.going) and self._marker not in changes.there:
            self._mark()
        self._sync()

    def _require_published(self, part: Part) -> None:
        with storage.unless_missing(), self.system.open(self._final(part.number), "rb") as file:
            if _ends_of(file) == part.ends:
                return
        raise OSError(
            f"part {part.number} of {self.name} was written, but is gone\n"
            "Make sure that every worker sees the folder, and that no other job writes to it."
        )

    def _sync(self) -> None:
        """Make a local folder's changes so far outlast a power cut, before any later ones can."""
        if storage.is_local(self.system):
            # Not every file system can do this for a folder.
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                stack.callback(os.close, folder := os.open(self.path, os.O_RDONLY))
                os.fsync(folder)


def _exists(fault: str) -> FileExistsError:
    return FileExistsError(f"{fault}\nWrite somewhere else, or pass overwrite=True.")
