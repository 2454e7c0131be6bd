"""A URL's parameters, as in ``root://host//folder?authz=TOKEN``, kept apart from its path.

Paths can then be joined, listed and matched as usual, and a token stays out of messages.
"""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any

from fsspec import AbstractFileSystem


class WithParameters(AbstractFileSystem):  # type: ignore[misc]
    """Another file system, with a query added to every path that it is given."""

    root_marker = "/"

    def __init__(self, inner: AbstractFileSystem, query: str) -> None:
        super().__init__()
        self._inner, self._query = inner, query

    @property
    def inner(self) -> AbstractFileSystem:
        """The file system that it asks."""
        return self._inner

    def with_query(self, path: str) -> str:
        """Return a path followed by the parameters."""
        return f"{path}?{self._query}"

    def unstrip_protocol(self, name: str) -> str:
        return str(self._inner.unstrip_protocol(name))

    def invalidate_cache(self, path: str | None = None) -> None:
        self._inner.invalidate_cache(path and self.with_query(path))
        self._inner.invalidate_cache(path)

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {**self._inner.info(self.with_query(path)), "name": path}

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        found = [
            {**each, "name": posixpath.join(path, posixpath.basename(each["name"]))}
            for each in self._inner.ls(self.with_query(path), detail=True)
        ]
        return found if detail else [each["name"] for each in found]

    def cat_file(self, path: str, start: Any = None, end: Any = None, **options: Any) -> Any:
        return self._inner.cat_file(self.with_query(path), start=start, end=end)

    def cat_ranges(self, paths: Sequence[str], starts: Any, ends: Any, **options: Any) -> Any:
        return self._inner.cat_ranges([*map(self.with_query, paths)], starts, ends)

    def open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        return self._inner.open(self.with_query(path), mode, **options)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        self._inner.makedirs(self.with_query(path), exist_ok=exist_ok)

    def mv(self, path1: str, path2: str, **options: Any) -> None:
        self._inner.mv(self.with_query(path1), self.with_query(path2))

    def rm_file(self, path: str) -> None:
        self._inner.rm_file(self.with_query(path))
