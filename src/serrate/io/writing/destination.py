"""Where a writer's files go, and putting one there whole or not at all."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import posixpath
import re
import tempfile
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import IO, Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from serrate.io.files.paths import PathLike, listed

_PART = r"serrate-(\d{8})"


@dataclass(frozen=True)
class Destination:
    """A folder with a numbered file, or *part*, for each partition; or else a single file."""

    system: AbstractFileSystem
    path: str
    suffix: str
    overwrite: bool
    is_file: bool = False

    @classmethod
    def at(
        cls, url: PathLike, suffix: str, overwrite: bool, storage_options: Mapping[str, Any] | None
    ) -> Destination:
        """Return the folder at a path or URL. A relative path is made absolute."""
        if not isinstance(url, str | os.PathLike) or not listed(url)[0]:
            raise TypeError(f"cannot write to {url!r}\nGive the path or URL of a folder.")
        system, path = url_to_fs(os.fspath(url), **(storage_options or {}))
        return cls(system, path, suffix, overwrite)

    @property
    def _is_local(self) -> bool:
        return isinstance(self.system, LocalFileSystem)

    def within(self, folder: str) -> Destination:
        """Return a subfolder. If ``folder`` is empty or is this one's own name, return this one."""
        if folder in ("", posixpath.basename(self.path)):
            return self
        return dataclasses.replace(self, path=posixpath.join(self.path, folder))

    def path_of(self, number: int) -> str:
        """Return the path of a partition's file."""
        if self.is_file:
            return self.path
        return posixpath.join(self.path, f"serrate-{number:08d}{self.suffix}")

    def name_of(self, path: str) -> str:
        """Return a path in the form that a reader takes: a URL, unless it is local."""
        return path if self._is_local else str(self.system.unstrip_protocol(path))

    def _matching(self, pattern: str) -> dict[str, int]:
        self.system.invalidate_cache()
        if not self.system.isdir(self.path):
            return {}
        paths = self.system.ls(self.path, detail=False)
        matches = {path: re.fullmatch(pattern, posixpath.basename(path)) for path in paths}
        return {path: int(match[1]) for path, match in matches.items() if match}

    def parts(self) -> dict[str, int]:
        """Return the number of each part that is there now, by path."""
        return self._matching(_PART + re.escape(self.suffix))

    def require_free(self) -> None:
        """Refuse to write where something would be lost."""
        self.system.invalidate_cache()
        name = self.name_of(self.path)
        if self.system.isdir(self.path) if self.is_file else self.system.isfile(self.path):
            kind = IsADirectoryError if self.is_file else NotADirectoryError
            found, wanted = ("folder", "file") if self.is_file else ("file", "folder")
            raise kind(f"{name} is a {found}, but a {wanted} is to be written\nGive another path.")
        if not self.overwrite:
            if self.is_file and self.system.exists(self.path):
                raise _exists(f"{name} already exists")
            if not self.is_file and self.parts():
                raise _exists(f"{name} already holds {self.suffix} files from an earlier write")

    def put(
        self, number: int, write: Callable[[str], None], signature: Callable[[IO[bytes]], object]
    ) -> None:
        """Call ``write`` to make a local draft of a partition's file, and move it into place.

        Without ``overwrite``, an existing file is an error unless it has the same ``signature`` as
        the draft, which happens when dask runs a task again.
        """
        target = self.path_of(number)
        folder, name = posixpath.split(target)
        draft = posixpath.join(folder, f".{name}.{uuid.uuid4().hex}.tmp")
        self.system.makedirs(folder, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.callback(self._remove, draft)
            local = draft
            if not self._is_local:
                local = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "part")
            write(local)
            self.system.invalidate_cache()
            if not self.overwrite and self.system.exists(target):
                with open(local, "rb") as ours, self.system.open(target) as theirs:
                    if signature(ours) != signature(theirs):
                        raise _exists(f"{self.name_of(target)} already exists, with other rows")
            elif self._is_local:
                with open(local, "rb+") as written:
                    os.fsync(written.fileno())
                os.replace(draft, target)
            else:
                self.system.put_file(local, draft)
                self.system.mv(draft, target)

    def tidy(self, written: Collection[int]) -> None:
        """Remove drafts that dead workers left, and old parts that this write did not replace.

        Without ``overwrite``, finding such a part is an error.
        """
        if self.is_file:
            return
        others = [path for path, number in self.parts().items() if number not in written]
        if others and not self.overwrite:
            raise _exists(f"{self.name_of(others[0])} is from another write")
        drafts = self._matching(rf"\.{_PART}{re.escape(self.suffix)}\.[0-9a-f]{{32}}\.tmp")
        for path in [*others, *drafts]:
            self._remove(path)

    def _remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.system.rm_file(path)


def _exists(fault: str) -> FileExistsError:
    return FileExistsError(f"{fault}\nWrite somewhere else, or pass overwrite=True.")
