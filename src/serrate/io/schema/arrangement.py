"""Mapping the rows that a user sees to the columns that the files store.

A schema can group flat columns into records. The data is not touched, and only the names differ:

    stored    {nMuon: int32, Muon_pt: var * float32, Muon_eta: var * float32}
    seen      {Muon: var * {pt: float32, eta: float32}}

A group of list columns, such as ``Muon``, is a *collection*. An `Arrangement` gives the type that
is seen, and translates each buffer that a program wants into the stored buffers to read.
"""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from serrate.io.schema.registry import Arrange, Fields, Group
from serrate.io.stored import StoredLeaf, end_paths, inner_types, widens
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import BufferKey, Items, Path
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    Type,
    is_string,
    required,
)

Origins: TypeAlias = Mapping[BufferKey, Sequence[BufferKey]]
"""The stored buffers that each wanted buffer comes from. If there are several, they must agree."""


class Arrangement:
    """A file's columns, as they are or arranged by a schema.

    Attributes:
        type: The type of a row, as the user sees it.
        stored: The type that every file's columns must fit.
    """

    def __init__(self, stored: Type, arrange: Arrange | None) -> None:
        self.type = self.stored = stored
        self.fields: Fields | None = None
        if arrange is None:
            return
        if not isinstance(stored, RecordType) or stored.is_tuple:
            raise TypeError(f"a schema needs rows of columns, not {stored}\nLeave out schema=.")
        self.fields = dict(arrange(dict(stored.contents)))
        columns = dict(stored.contents)
        for field in self.fields.values():
            _require_columns(field, stored.contents)
        # A collection is never missing, even where the file's writer made every column nullable.
        for name in _in_collections(self.fields, stored.contents):
            columns[name] = required(columns[name])
        self.stored = RecordType(columns)
        self.type = RecordType({k: _field_type(each, columns) for k, each in self.fields.items()})

    def select(self, patterns: Sequence[str], refused: Mapping[str, str]) -> None:
        """Keep only the fields whose dotted names, as seen or as stored, match some globs."""
        names = {path: self._names(path) for path in end_paths(self.type)}
        known = {name for each in names.values() for name in each}
        chosen: set[str] = set()
        for pattern in patterns:
            matches = {pattern} & known or {name for name in known if fnmatchcase(name, pattern)}
            if not matches and pattern in refused:
                raise TypeError(
                    f"column {pattern!r} cannot be held: {refused[pattern]}\nLeave it out."
                )
            if not matches:
                raise ValueError(f"no column matches {pattern!r}\n{_closest(pattern, known)}")
            chosen |= matches
        kept = {path[:k] for path in names if names[path] & chosen for k in range(len(path) + 1)}
        self.type = _pruned(self.type, (), kept.__contains__)

    def _names(self, path: Path) -> set[str]:
        spellings = (path, self.stored_path(path) or ())
        names = {BufferKey(p[: k + 1], "data").column for p in spellings for k in range(len(p))}
        # A schema names a field "a.b" if its `finish` will move that inside "a".
        return names if self.fields is None else names | {str(path[0]).partition(".")[0]}

    def stored_path(self, path: Path) -> Path | None:
        """Return where a part of a row is stored; None for a group, which has no one place."""
        if self.fields is None:
            return path
        field, inside = self._origin(path)
        return (field, *inside) if isinstance(field, str) else None

    def group_at(self, path: Path) -> Group:
        """Return the group at a path that has no `stored_path`."""
        group, _ = self._origin(path)
        assert isinstance(group, Group)
        return group

    def _origin(self, path: Path) -> tuple[str | Group, Path]:
        """Return the column or the group that a path ends in, and the rest of the path there."""
        field: str | Group = Group(self.fields or {})
        inside: Path = ()
        for component in path:
            if isinstance(field, Group) and isinstance(component, str):
                field = field.fields[component]
            else:
                inside += (component,)
        return field, inside

    def plan(
        self,
        keys: Sequence[BufferKey],
        leaves: Mapping[Path, StoredLeaf],
        optional: Collection[object] = (),
    ) -> tuple[Type, Origins]:
        """Return the type of the stored columns that some buffers need, and the buffers' origins.

        A collection's counts come from those of its columns that are being read. If none is, or if
        all of those are ``optional`` and so may be absent from a file, the counts are also read
        from the collection's counter, or else from its smallest column.
        """
        paths = {key: self.stored_path(key.path) for key in keys}
        origins = {key: [BufferKey(p, key.role)] for key, p in paths.items() if p is not None}
        if not isinstance(row := required(self.stored), RecordType) or row.is_tuple:
            return self.stored, origins
        columns = dict(inner_types(self.stored))
        for key in (key for key in keys if key not in origins):
            group, depth = self.group_at(key.path), len(key.path)
            siblings = [p[0] for k, p in paths.items() if p and k.path[:depth] == key.path]
            origins[key] = [BufferKey((name,), "counts") for name in dict.fromkeys(siblings)]
            if any(name not in optional for name in siblings):
                continue
            counter = required(columns[group.counter]) if group.counter else None
            if group.counter and isinstance(counter, LeafType) and widens(counter.dtype, INDEX):
                columns[group.counter] = LeafType(INDEX)
                origins[key].insert(0, BufferKey((group.counter,), "data"))
                continue
            members = set(group.columns)
            stored = [path for path in leaves if path[0] in members]
            smallest = min(stored, key=lambda path: (path[0] in optional, leaves[path].size))
            origins[key].insert(0, BufferKey(smallest[:1], "counts"))
        needed = {str(each.path[0]) for some in origins.values() for each in some if each.path}
        record = RecordType({name: columns[name] for name in sorted(needed)})
        return (OptionType(record) if isinstance(self.stored, OptionType) else record), origins


def _require_columns(field: str | Group, columns: Mapping[str, Type]) -> None:
    if not isinstance(field, str | Group):
        raise TypeError(
            f"the schema gave a {type(field).__name__} for a field\n"
            "Give a column's name or an sr.io.Group."
        )
    for inner in field.fields.values() if isinstance(field, Group) else ():
        _require_columns(inner, columns)
    name = field if isinstance(field, str) else field.counter
    if name is not None and name not in columns:
        raise ValueError(
            f"the schema needs column {name!r}, which the files lack\n{_closest(name, columns)}"
        )


def _closest(name: str, names: Iterable[str]) -> str:
    closest = difflib.get_close_matches(name, sorted(names), n=5, cutoff=0.3)
    return f"The closest are {closest}." if closest else "The array's type shows what there is."


def is_list(type: Type) -> bool:
    """Return whether a column holds lists of any length, other than strings."""
    return isinstance(required(type), ListType) and not is_string(required(type).parameters)


def _is_collection(group: Group, columns: Mapping[str, Type]) -> bool:
    names = group.columns
    return bool(names) and all(is_list(columns[name]) for name in names)


def _in_collections(fields: Fields, columns: Mapping[str, Type]) -> Iterator[str]:
    for group in (field for field in fields.values() if isinstance(field, Group)):
        is_collection = _is_collection(group, columns)
        yield from group.columns if is_collection else _in_collections(group.fields, columns)


def _field_type(field: str | Group, columns: Mapping[str, Type], of_item: bool = False) -> Type:
    """Return the type of a field: of a row's, or with ``of_item``, of one in a collection."""
    if isinstance(field, str):
        return columns[field].children[0] if of_item else columns[field]
    if not of_item and _is_collection(field, columns):
        return ListType(_field_type(field, columns, of_item=True))
    contents = {name: _field_type(x, columns, of_item) for name, x in field.fields.items()}
    return RecordType(contents, parameters={"__record__": field.name} if field.name else {})


def _pruned(type: Type, path: Path, is_kept: Callable[[Path], bool]) -> Type:
    """Return a type without the fields that are not kept. Tuples and unions stay whole."""
    if isinstance(type, OptionType):
        return dataclasses.replace(type, content=_pruned(type.content, path, is_kept))
    if isinstance(type, RecordType) and not type.is_tuple:
        contents = {
            name: _pruned(content, (*path, name), is_kept)
            for name, content in type.contents.items()
            if is_kept((*path, name))
        }
        return dataclasses.replace(type, contents=contents)
    for component, content in inner_types(type).items():
        if isinstance(component, Items):
            content = _pruned(content, (*path, component), is_kept)
            return dataclasses.replace(type, content=content)  # type: ignore[type-var]
    return type
