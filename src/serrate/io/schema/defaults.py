"""The values that stand in for columns that a file lacks."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from serrate.interop.python.converter import Converter, MisfitError, Spelled
from serrate.interop.python.from_python import from_python
from serrate.io.schema.arrangement import Arrangement, is_list
from serrate.io.schema.registry import Arrange, Fields, Group
from serrate.io.stored import inner_types
from serrate.layouts.buffers import BufferKey, Buffers, Items, Path
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    Type,
    UnknownType,
    required,
)


class Default(NamedTuple):
    """The value that a field has in any file that lacks it.

    Attributes:
        path: The field, as the user sees it.
        stored: The stored paths that make up the field. A file lacks it if it has none of them.
        buffers: The buffers of a single such value.
    """

    path: Path
    stored: tuple[Path, ...]
    value: Any
    buffers: Buffers

    def covers(self, key: BufferKey) -> bool:
        """Return whether a buffer is part of the field."""
        return key.path[: len(self.path)] == self.path


def has_path(type: Type, path: Path) -> bool:
    """Return whether a type has every field on a path. Other differences do not count."""
    for component in path:
        if component not in inner_types(type):
            return not isinstance(required(type), RecordType)
        type = inner_types(type)[component]
    return True


def made_up_records(type: Type, defaults: Collection[Path]) -> set[Path]:
    """Return the records that are read as empty ones if absent, for the defaults within them.

    One that may be None stays so if it has a field that neither may be None nor has a default.
    """
    found = set()
    for path in defaults:
        outer = type
        for depth, component in enumerate(path[:-1], 1):
            outer, above = inner_types(outer).get(component, outer), path[:depth]
            if isinstance(record := required(outer), RecordType) and (
                record is outer
                or all(
                    isinstance(content, OptionType) or (*above, name) in defaults
                    for name, content in record.contents.items()
                )
            ):
                found.add(above)
    return found


def arrangement_with_defaults(
    stored: Type, arrange: Arrange | None, defaults: Mapping[str, Any] | None
) -> tuple[Arrangement, list[Default]]:
    """Return the arrangement of the files' type, and a `Default` for each of ``defaults``.

    A default for a column that no file has adds that column to the type.
    """
    if defaults is None or defaults == {}:
        return Arrangement(stored, arrange), []
    known = stored
    if arrange is not None and isinstance(stored, RecordType):
        stored = RecordType(_with_flat_columns(stored.contents, arrange, defaults))
    else:
        for name, value in defaults.items():
            stored = _with_field(stored, name, _type_of(value), name)
    arrangement = Arrangement(stored, arrange)
    paths = _paths_by_name(arrangement)
    for name, value in defaults.items():
        _require_no_slip(name, paths, arrangement, known)
        if name not in paths:
            raise ValueError(
                f"the schema has no place for the default {name!r}\n"
                "Name a field of the array, or a stored column that the schema uses."
            )
        if value is None and (place := arrangement.stored_path(paths[name])) is not None:
            stored = _changed(stored, place, lambda type: OptionType(required(type)))
    arrangement = Arrangement(stored, arrange)
    return arrangement, [
        _default(arrangement, path, name, value)
        for name, value in defaults.items()
        for path in _with_aliases(arrangement, paths[name])
    ]


def _with_aliases(arrangement: Arrangement, path: Path) -> list[Path]:
    """Return a field's path, and those of any other fields beside it with the same column."""
    place = arrangement.stored_path(path)
    if place is None or arrangement.fields is None or arrangement.stored_path(path[:-1]):
        return [path]
    beside = [(*path[:-1], name) for name in arrangement.group_at(path[:-1]).fields]
    return [each for each in beside if arrangement.stored_path(each) == place]


def _require_no_slip(
    name: str, paths: Mapping[str, Path], arrangement: Arrangement, known: Type
) -> None:
    """Refuse a default for a column that no file has, if one differs from it only in case."""

    def is_stored(other: str) -> bool:
        return any(has_path(known, each) for each in _stored_paths(arrangement, paths[other]))

    similar = [x for x in paths if x != name and x.casefold() == name.casefold() and is_stored(x)]
    if similar and not (name in paths and is_stored(name)):
        raise ValueError(
            f"no file has the column {name!r}, which has a default\nDid you mean {similar[0]!r}?"
        )


def _default(arrangement: Arrangement, path: Path, name: str, value: Any) -> Default:
    type = arrangement.type
    for component in path:
        type = inner_types(type)[component]
    value = _plain(value)
    try:
        buffers = Converter()([value], type, path)
    except MisfitError:
        raise TypeError(
            f"the default {value!r} does not fit column {name!r}, which is {type}\n"
            "Give a value of that type."
        ) from None
    return Default(path, _stored_paths(arrangement, path), value, buffers)


def _stored_paths(arrangement: Arrangement, path: Path) -> tuple[Path, ...]:
    if (place := arrangement.stored_path(path)) is not None:
        return (place,)
    return tuple((column,) for column in arrangement.group_at(path).columns)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.floating | np.integer | np.bool_):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return Spelled(value) if isinstance(value, float) and math.isinf(value) else value


def _type_of(value: Any) -> Type:
    if value is None:
        return OptionType(UnknownType())
    return LeafType(value.dtype) if isinstance(value, np.generic) else from_python([value]).type


def _field_paths(type: Type, path: Path = ()) -> Iterator[Path]:
    for component, content in inner_types(type).items():
        if isinstance(component, str):
            yield (*path, component)
        yield from _field_paths(content, (*path, component))


def _paths_by_name(arrangement: Arrangement) -> dict[str, Path]:
    """Return the path of each field, by its dotted name as stored and as seen."""
    paths = list(_field_paths(arrangement.type))
    stored = {BufferKey(arrangement.stored_path(path) or (), "data").column: path for path in paths}
    return stored | {BufferKey(path, "data").column: path for path in paths}


def _changed(type: Type, path: Path, change: Callable[[Type], Type]) -> Type:
    """Return a type with the part at a path changed."""
    if not path:
        return change(type)
    if isinstance(type, RecordType):
        name = str(path[0])
        field = _changed(type.contents[name], path[1:], change)
        return dataclasses.replace(type, contents={**type.contents, name: field})
    content = _changed(type.children[0], path if isinstance(type, OptionType) else path[1:], change)
    return dataclasses.replace(type, content=content)  # type: ignore[type-var]


def _with_field(type: Type, name: str, field: Type, whole_name: str) -> Type:
    """Return a type with a field added at a dotted name, unless it has one there already."""
    inner = inner_types(type)
    if isinstance(type, RecordType) and not type.is_tuple:
        if name in inner:
            return type
        head = next((k for k in type.contents if name.startswith(f"{k}.")), name.partition(".")[0])
        if head != name:
            content = type.contents.get(head, RecordType({}))
            field = _with_field(content, name[len(head) + 1 :], field, whole_name)
        return dataclasses.replace(type, contents={**type.contents, head: field})
    if not (
        isinstance(type, OptionType) or any(isinstance(component, Items) for component in inner)
    ):
        raise TypeError(
            f"the default {whole_name!r} names a field of {type}, which has none\n"
            "Name a field of the array."
        )
    content = _with_field(type.children[0], name, field, whole_name)
    return dataclasses.replace(type, content=content)  # type: ignore[type-var]


def _by_dotted_name(fields: Fields, prefix: str = "") -> Iterator[tuple[str, str | Group]]:
    for name, field in fields.items():
        yield prefix + name, field
        if isinstance(field, Group):
            yield from _by_dotted_name(field.fields, f"{prefix}{name}.")


def _with_flat_columns(
    columns: Mapping[str, Type], arrange: Arrange, defaults: Mapping[str, Any]
) -> dict[str, Type]:
    """Return the columns, plus one for each default that they lack. ``a.b`` adds ``a_b``."""
    fields = dict(_by_dotted_name(arrange(dict(columns))))
    groups = {name: field for name, field in fields.items() if isinstance(field, Group)}
    known = {name: field for name, field in fields.items() if isinstance(field, str)}
    result = dict(columns)
    for name, value in defaults.items():
        head, _, rest = name.partition(".")
        if name not in known and rest and known.get(head) in columns:
            result[known[head]] = _with_field(result[known[head]], rest, _type_of(value), name)
            continue
        column = known.get(name, name.replace(".", "_"))
        if column in columns or name in groups or name in columns:
            continue
        owners = [key for key, group in groups.items() if column in group.columns]
        owners = owners or sorted((key for key in groups if column.startswith(f"{key}_")), key=len)
        members = groups[owners[-1]].columns if owners else ()
        siblings = [columns[member] for member in members if member in columns]
        in_collection = bool(siblings) and all(map(is_list, siblings))
        result[column] = ListType(_type_of(value)) if in_collection else _type_of(value)
    return result
