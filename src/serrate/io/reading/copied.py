"""Finding what a stage copies, as a skim does, and so must have no field beyond the array's type.

A record is copied if the stage asks for its `Record.unseen` buffer: see `serrate.layouts.unseen`.
It also is if a stage that writes files reads all its other buffers, as when a record is taken apart
and put together again field by field.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from serrate.execution.source import Chunk
from serrate.io.copied import NOTHING_COPIED, Copied, with_outer_names
from serrate.io.reading.type_check import length_at
from serrate.io.schema.arrangement import Arrangement
from serrate.io.schema.registry import Group
from serrate.io.stored import inner_types, keys_in
from serrate.io.wildcards import has_wildcard, may_begin_with
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path
from serrate.layouts.types import RecordType, Type, required


def copied_records(
    paths: Collection[Path],
    arrangement: Arrangement,
    refused: Collection[str],
    patterns: Sequence[str] | None,
) -> Copied:
    """Return how the files store the records at some paths of the rows that the user sees."""
    prefixes: dict[str, str | None] = {"": "" if () in paths and _may_match("", patterns) else None}
    for name, group in (arrangement.fields or {}).items() if paths else ():
        if isinstance(group, Group):
            is_copied = (name,) in paths or (name, Items()) in paths
            for prefix in _prefixes(name, group):
                prefixes[prefix] = name if is_copied else prefixes.get(prefix)
    records = {
        stored: name
        for path in sorted(paths, key=repr)
        if path
        and (stored := arrangement.stored_path(path)) is not None
        and _may_match(name := BufferKey(path, "data").column, patterns)
    }
    if arrangement.fields is None and patterns is not None:
        for path in _left_out(arrangement.stored, arrangement.type, paths):
            name = BufferKey(path, "data").column
            if any(has_wildcard(x) and may_begin_with(x, f"{name}.") for x in patterns):
                records[path] = name
    in_order = sorted(prefixes.items(), key=lambda pair: (-len(pair[0]), pair[0]))
    has_columns = any(record is not None for record in prefixes.values())
    if not (records or has_columns):
        return NOTHING_COPIED
    return Copied(
        records,
        tuple(in_order) if has_columns else (),
        frozenset(map(str, [*inner_types(arrangement.stored), *refused])),
        None if patterns is None else tuple(patterns),
    )


def _may_match(record: str, patterns: Sequence[str] | None) -> bool:
    """Return whether some patterns might select an unknown field. JSON is faster if none can."""
    return patterns is None or any(
        has_wildcard(pattern) or pattern in with_outer_names(record) for pattern in patterns
    )


def _left_out(
    stored: Type, selected: Type | None, copied: Collection[Path], path: Path = ()
) -> Iterator[Path]:
    """Yield the records within copied ones that ``columns=`` left out, for lack of a match.

    In another file, such a record may have a field that does match.
    """
    if selected is None and isinstance(required(stored), RecordType):
        yield path
    kept = {} if selected is None else inner_types(selected)
    for component, content in inner_types(stored).items():
        if component in kept or selected is None or path in copied:
            yield from _left_out(content, kept.get(component), copied, (*path, component))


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


def unseen_buffers(chunk: Chunk, keys: Sequence[BufferKey]) -> Buffers:
    """Return some `Record.unseen` buffers for a chunk's rows."""
    lengths: dict[Path, int] = {(): chunk.rows}
    stored = dict(chunk.buffers)
    return {key: np.zeros(length_at(lengths, stored, key.path), bool) for key in keys}
