"""Checking each file against the array's type, and each chunk for consistent lengths.

A lazy array gets its type from its first file, and compiled kernels trust both that type and the
lengths of their buffers. Any later file may differ, or be damaged, so all that is read from a file
is checked here first.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from serrate.io.errors import UnreadableFileError
from serrate.io.stored import StoredFile, inner_types, widens
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import TAG, BufferKey, Buffers, Items, Path
from serrate.layouts.types import LeafType, OptionType, RecordType, Type, UnknownType, required

_ROLE_DTYPES = {"counts": INDEX, "valid": BOOL, "tags": TAG}
_WIDEST_FIRST = "Read that file on its own, or put the file with the widest types first."


class TypeCheck:
    """Checks that one file can supply some buffers of the expected type, and converts them.

    Only the columns on the paths to those buffers are compared. The file's numbers may be narrower
    than expected. Its columns may also differ in being nullable, as long as no value is missing
    where the expected type forbids that.

    Attributes:
        found: The file's own type for those columns.
        keys: The buffers to ask the file for.
    """

    def __init__(
        self, stored: StoredFile, found: Type, expected: Type, keys: Iterable[BufferKey]
    ) -> None:
        self._stored, self.found = stored, found
        self.keys: dict[BufferKey, None] = {}
        self._dtypes: dict[BufferKey, DType] = {}
        self._never_missing: set[BufferKey] = set()
        for key in keys:
            self._match(key, expected, found)

    def _match(self, key: BufferKey, expected: Type, found: Type) -> None:
        """Compare the types on the way to a buffer, and note what must be read for it."""
        for depth in range(len(key.path) + 1):
            path = key.path[:depth]
            if isinstance(found, OptionType) and not isinstance(expected, OptionType):
                self._never_missing.add(BufferKey(path, "valid"))
                self.keys[BufferKey(path, "valid")] = None
            if not _fits(required(found), required(expected)):
                self._refuse(path, f"is {found}, but {expected} in the first file")
            if depth < len(key.path):
                component = key.path[depth]
                if isinstance(required(found), UnknownType):
                    found = UnknownType()
                elif component in inner_types(found):
                    found = inner_types(found)[component]
                else:
                    reason = self._stored.refused.get(str(component)) if depth == 0 else None
                    if reason:
                        self._refuse((*path, component), f"cannot be held: {reason}")
                    name = BufferKey((*path, component), "data").column
                    remedy = f"Give the reader a value for it: defaults={{{name!r}: ...}}."
                    self._refuse((*path, component), "is absent", remedy)
                expected = inner_types(expected)[component]
        leaf = required(expected)
        if key.role == "data" and isinstance(leaf, LeafType):
            self._dtypes[key] = leaf.dtype
        else:
            self._dtypes[key] = _ROLE_DTYPES[key.role]
        # A column of nothing but nulls has no type, and so no buffers but its mask.
        is_blank = isinstance(required(found), UnknownType)
        if isinstance(found, OptionType) if key.role == "valid" else not is_blank:
            self.keys[key] = None

    def _refuse(self, path: Path, fault: str, remedy: str = _WIDEST_FIRST) -> NoReturn:
        column = BufferKey(path, "data").column
        what = f"column {column!r}" if column else "the data"
        raise ValueError(f"{what} of {self._stored.file.name} {fault}\n{remedy}")

    def admit(self, rows: int, buffers: Buffers) -> Buffers:
        """Return a chunk's buffers in the expected dtypes, with their lengths checked."""
        for key in self._never_missing.intersection(buffers):
            self._refuse(
                key.path,
                "has missing values, which the array's type does not allow",
                f"Put that file first, or allow them with defaults={{{key.column!r}: None}}.",
            )
        lengths: dict[Path, int] = {(): rows}
        admitted: Buffers = {}
        checked: dict[int, Path] = {}
        length = functools.partial(length_at, lengths, admitted)
        for key in sorted(self._dtypes, key=lambda key: len(key.path)):
            if key in buffers:
                admitted[key] = buffer = np.ascontiguousarray(buffers[key], self._dtypes[key])
                if len(buffer) != length(key.path):
                    self._corrupt(key, f"has {len(buffer)} values, not {length(key.path)}")
                if key.role != "counts":
                    continue
                # The columns of a collection may all come with one buffer of counts.
                if (first := checked.setdefault(id(buffer), key.path)) == key.path:
                    require_counts(buffer, self._stored.file.name, key.column)
                else:
                    lengths[*key.path, Items()] = length((*first, Items()))
            elif key.role != "valid":
                if key in self.keys:
                    self._corrupt(key, "gave no values")
                admitted[key] = np.zeros(length(key.path), self._dtypes[key])
        return admitted

    def _corrupt(self, key: BufferKey, fault: str) -> NoReturn:
        raise UnreadableFileError(self._stored.file.name, f"column {key.column!r} {fault}")


def length_at(known: dict[Path, int], buffers: Buffers, path: Path) -> int:
    """Return the number of items at a path, and add it to the ``known`` lengths."""
    # As a closure, this would refer to itself and keep the buffers until a garbage collection.
    if path not in known:
        above, component = path[:-1], path[-1]
        if component == Items():
            known[path] = int(buffers[BufferKey(above, "counts")].sum())
        else:
            size = component.size if isinstance(component, Items) else None
            known[path] = length_at(known, buffers, above) * (1 if size is None else size)
    return known[path]


def require_counts(counts: NDArray[np.int64], file: str, column: str) -> None:
    """Refuse list lengths that are negative, or so large that their sum might overflow."""
    # Seen as unsigned, a negative count is huge, so one maximum checks both limits.
    if counts.view(np.uint64).max(initial=0) > np.iinfo(INDEX).max // max(len(counts), 1):
        raise UnreadableFileError(file, f"column {column!r} gives a list an impossible length")


def _fits(found: Type, expected: Type) -> bool:
    """Return whether one level of a file's type can stand for the expected one."""
    if isinstance(found, UnknownType):
        return True
    if isinstance(found, LeafType) and isinstance(expected, LeafType):
        return widens(found.dtype, expected.dtype)
    if type(found) is not type(expected):
        return False
    return isinstance(found, RecordType) or (
        inner_types(found).keys() == inner_types(expected).keys()
        and found.parameters.get("__array__") == expected.parameters.get("__array__")
    )
