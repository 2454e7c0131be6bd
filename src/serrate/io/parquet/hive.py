"""Folders named ``key=value``, whose keys are columns of the files in them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from serrate.execution.skipping.screen import Statistics, statistics_of_one
from serrate.interop.python.converter import Converter
from serrate.interop.python.from_python import from_strings
from serrate.io.copied import NOTHING_COPIED, Copied
from serrate.io.files.paths import File
from serrate.io.stored import (
    CHUNK_ROWS,
    StoredFile,
    StoredLeaf,
    Wanted,
    inner_types,
    keys_in,
    leaf_paths,
    repeated,
)
from serrate.layouts.buffers import BufferKey, Buffers, Path
from serrate.layouts.types import LeafType, OptionType, RecordType, Type, required

_NULL = "__HIVE_DEFAULT_PARTITION__"
_INT32 = LeafType(np.dtype(np.int32))


def _keys(file: File) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in file.folders)
    return {unquote(k): None if v == _NULL else unquote(v) for k, is_pair, v in pairs if is_pair}


def _is_int32(text: str) -> bool:
    # With no leading zero, or 007 and 7 would become one key.
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,9}", text)) and -(2**31) <= int(text) < 2**31


def with_keys(
    open: Callable[[File], StoredFile], files: Sequence[File], given: Type | None
) -> Callable[[File], StoredFile]:
    """Return an opener that adds the folders' keys, as strings or int32.

    A key is an int32 if every value is one, unless the ``given`` row type has it as a string.
    """
    string = from_strings([]).type
    wanted = {} if given is None else inner_types(given)
    is_number: dict[str, bool] = {}
    for file in files:
        for key, value in _keys(file).items():
            is_number[key] = is_number.get(key, True) and (value is None or _is_int32(value))
    texts = {key for key, type in wanted.items() if required(type) == string}
    types = {
        k: OptionType(_INT32 if x and k not in texts else string) for k, x in is_number.items()
    }
    return _Opener(open, types) if types else open


@dataclasses.dataclass(frozen=True)
class _Opener:
    open: Callable[[File], StoredFile]
    types: Mapping[str, OptionType]

    def __call__(self, file: File) -> StoredFile:
        return _Keyed(self.open(file), self.types)


class _Keyed(StoredFile):
    """A file with a constant column for each key that it has no column for."""

    def __init__(self, inner: StoredFile, types: Mapping[str, OptionType]) -> None:
        self._inner = inner
        self.file, self.rows, self.refused = inner.file, inner.rows, inner.refused
        own = inner.row_type(types)
        self._types = {k: x for k, x in types.items() if k not in own.fields}
        if not isinstance(own, RecordType):
            self._types = {}

    def row_type(self, columns: Collection[str] | None = None) -> Type:
        return self._with_keys(self._inner.row_type(columns), columns)

    def sampled_type(self, most_bytes: float) -> tuple[Type, bool]:
        return self._with_keys(self._inner.sampled_type(most_bytes)[0], None), True

    def type_for(
        self, expected: Type, defaults: Mapping[Path, Any], copied: Copied = NOTHING_COPIED
    ) -> Type:
        return self._with_keys(self._inner.type_for(expected, defaults), expected.fields)

    def _with_keys(self, own: Type, columns: Collection[str] | None) -> Type:
        if not isinstance(own, RecordType):
            return own
        added = {k: x for k, x in self._types.items() if columns is None or k in columns}
        return dataclasses.replace(own, contents={**own.contents, **added})

    def _split(self, type: Type) -> tuple[Type, RecordType]:
        """Return the part of a type that is stored, and the part that is keys."""
        if not isinstance(type, RecordType):
            return type, RecordType({})
        own = {k: x for k, x in type.contents.items() if k not in self._types}
        return RecordType(own), RecordType({k: x for k, x in type.contents.items() if k not in own})

    def leaves(self, type: Type) -> Mapping[Path, StoredLeaf]:
        own, added = self._split(type)
        constants = {path: StoredLeaf(str(path[0]), 0) for path in leaf_paths(added)}
        return {**self._inner.leaves(own), **constants}

    def sizes(self, type: Type) -> Mapping[Path, int]:
        return self._inner.sizes(self._split(type)[0])

    def descriptions(self) -> dict[str, str]:
        return self._inner.descriptions()

    def boundaries(self) -> Sequence[int]:
        return self._inner.boundaries()

    def statistics(
        self, type: Type, keys: Collection[BufferKey], starts: Sequence[int]
    ) -> Sequence[Statistics]:
        own, added = self._split(type)
        constant = statistics_of_one(self._one_row(added, keys_in(added)), keys)
        stored = [key for key in keys if not key.path or key.path[0] not in added.contents]
        return [{**each, **constant} for each in self._inner.statistics(own, stored, starts)]

    def _one_row(self, added: RecordType, keys: Collection[BufferKey]) -> Buffers:
        row: dict[str, Any] = _keys(self.file)
        for name in added.contents:
            if row.get(name) is not None and self._types[name].content == _INT32:
                row[name] = int(row[name])
        return Converter(keys)([row], added)

    def read(self, wanted: Wanted) -> Iterator[tuple[int, Buffers]]:
        type, keys, leaves, start, stop, *_ = wanted
        own, added = self._split(type)
        one = self._one_row(added, keys)
        stored = [path for path in leaves if not path or path[0] not in added.contents]
        chunks: Iterator[tuple[int, Buffers]]
        if stored:
            chunks = self._inner.read(wanted._replace(type=own, leaves=stored))
        else:
            chunks = ((min(CHUNK_ROWS, stop - at), {}) for at in range(start, stop, CHUNK_ROWS))
        for rows, buffers in chunks:
            yield rows, buffers | repeated(one, rows)

    def close(self) -> None:
        self._inner.close()
