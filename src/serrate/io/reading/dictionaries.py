"""Passing a file's dictionaries of strings on to the chunks that use them."""

from __future__ import annotations

from collections.abc import Mapping

from serrate.execution.source import Dictionary
from serrate.io.stored import CODED_ROLES
from serrate.layouts.buffers import BufferKey, Buffers, Path


class Dictionaries:
    """The latest dictionary of some columns, given the path at which each is stored."""

    def __init__(self, stored_paths: Mapping[Path, Path]) -> None:
        self._stored_paths = stored_paths
        self._latest: dict[Path, Dictionary] = {}

    def move(self, stored: Buffers, arranged: Buffers) -> dict[Path, Dictionary]:
        """Add any stored codes to a chunk's ``arranged`` buffers, and return their dictionaries.

        Chunks that share a dictionary get the same object, so that a task works on it only once.
        """
        latest, self._latest = self._latest, {}
        for path, own in self._stored_paths.items():
            if BufferKey(own, "codes") in stored:
                codes, counts, data = (stored[BufferKey(own, role)] for role in CODED_ROLES)
                arranged[BufferKey(path, "codes")] = codes
                is_same = path in latest and latest[path].counts is counts
                self._latest[path] = latest[path] if is_same else Dictionary(counts, data)
        return self._latest
