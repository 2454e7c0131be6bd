"""What a stage copies, as a skim does, and so must have no field beyond the array's type.

A record is copied if the stage asks for its `Record.unseen` buffer: see `serrate.layouts.unseen`.
It also is if a stage that keeps rows reads all its other buffers, as when a record is taken apart
and put together again field by field.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from serrate.execution.source import Bulk, Chunk, Reader
from serrate.io.reading.type_check import length_at
from serrate.io.schema.arrangement import Arrangement
from serrate.io.schema.registry import Group
from serrate.io.stored import inner_types, keys_in
from serrate.layouts.buffers import BufferKey, Items, Path
from serrate.layouts.types import RecordType, Type, required


class Copied(NamedTuple):
    """The copied records, as the files store them.

    Attributes:
        records: Those that are stored as records, by path.
        prefixes: Pairs such as ``("Jet_", True)``: whether columns whose names begin so are in a
            record that is copied. The first match counts, and the last, ``""``, is for the row.
        columns: All the columns that are known.
    """

    records: frozenset[Path] = frozenset()
    prefixes: tuple[tuple[str, bool], ...] = ()
    columns: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, paths: Collection[Path], arrangement: Arrangement, refused: Collection[str]
    ) -> Copied:
        """Return it for some paths of the rows that the user sees."""
        if not paths:
            return cls()
        prefixes = {"": () in paths}
        for name, group in (arrangement.fields or {}).items():
            if isinstance(group, Group):
                is_copied = (name,) in paths or (name, Items()) in paths
                for prefix in _prefixes(name, group):
                    prefixes[prefix] = is_copied or prefixes.get(prefix, False)
        stored = {arrangement.stored_path(path) if path else () for path in paths}
        in_order = sorted(prefixes.items(), key=lambda pair: (-len(pair[0]), pair[0]))
        return cls(
            frozenset(path for path in stored if path is not None),
            tuple(in_order) if any(prefixes.values()) else (),
            frozenset(map(str, [*inner_types(arrangement.stored), *refused])),
        )

    def would_lose(self, column: str) -> bool:
        """Return whether one of a file's columns is unknown, and belongs to what is copied."""
        matches = (is_copied for prefix, is_copied in self.prefixes if column.startswith(prefix))
        return column not in self.columns and next(matches, False)


def _prefixes(name: str, group: Group) -> set[str]:
    """Return how the names of a group's columns begin, as ``Jet_`` or ``JetsAux.``."""
    pairs = [(k, x) for k, x in group.fields.items() if isinstance(x, str)]
    return {f"{name}_"} | {x.removesuffix(k) for k, x in pairs if x.endswith(f".{k}")}


def whole_records(type: Type, keys: set[BufferKey], path: Path = ()) -> Iterator[Path]:
    """Yield the records of which every buffer is among some keys."""
    if isinstance(required(type), RecordType) and keys.issuperset(keys_in(required(type), path)):
        yield path
    for component, content in inner_types(type).items():
        yield from whole_records(content, keys, (*path, component))


@dataclasses.dataclass(frozen=True)
class WithUnseen:
    """Wraps a reader, and adds the `Record.unseen` buffers in ``keys`` to each of its chunks."""

    reader: Reader
    keys: Sequence[BufferKey]

    def __call__(self, partition: Any, bulk: Bulk) -> Iterator[Chunk]:
        for chunk in self.reader(partition, bulk):
            if chunk.stand_in is None:
                chunk = dataclasses.replace(chunk, buffers={**chunk.buffers, **self._for(chunk)})
            yield chunk
            del chunk  # So that its memory serves the next.

    def _for(self, chunk: Chunk) -> Mapping[BufferKey, Any]:
        lengths: dict[Path, int] = {(): chunk.rows}
        buffers = dict(chunk.buffers)
        return {key: np.zeros(length_at(lengths, buffers, key.path), bool) for key in self.keys}
