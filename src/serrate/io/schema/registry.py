"""Named ways to arrange a file's flat columns into records."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from serrate.layouts.types import RecordType, Type

if TYPE_CHECKING:
    from serrate.array.array import Array


@dataclass(frozen=True)
class Group:
    """Columns that make one field: a list of records if they are all lists, or else a record.

    Attributes:
        fields: The column for each field of the records, or a group for a field that has fields.
            Several fields may have the same column.
        counter: A column of the lists' lengths, to read when none of their values is needed.
        name: The records' name, which gives them their behaviour.
    """

    fields: Mapping[str, str | Group]
    counter: str | None = None
    name: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns of all the fields, at any depth."""
        return [column for field in self.fields.values() for column in columns_of(field)]


def columns_of(field: str | Group) -> list[str]:
    """Return the columns that hold a field's values."""
    return [field] if isinstance(field, str) else field.columns


Fields: TypeAlias = Mapping[str, str | Group]
Arrange: TypeAlias = Callable[[Mapping[str, Type]], Fields]
Fits: TypeAlias = Callable[[Mapping[str, Type]], bool]
SchemaName: TypeAlias = str | type
"""A schema's name, or a class that selects it."""


class Schema(NamedTuple):
    """What `register_schema` was given."""

    arrange: Arrange
    finish: Callable[[Array], Array] | None
    fits: Fits | None
    classes: frozenset[str]


_SCHEMAS: dict[str, Schema] = {}


def register_schema(
    name: str,
    arrange: Arrange,
    *,
    finish: Callable[[Array], Array] | None = None,
    fits: Fits | None = None,
    classes: Collection[str] = (),
) -> None:
    """Define what ``schema=name`` means to the readers, replacing any earlier meaning.

    The functions run where the reader is called, so workers need not know of the schema.

    Args:
        name: The name to give as ``schema=``.
        arrange: Takes the type of each of the files' columns, by name. Returns the fields
            of a row, each a column's name or a `serrate.io.Group`. Other columns are left out.
        finish: Takes the lazy array, and returns the one that the reader should. From ROOT and
            Parquet, the array's ``attrs["@describe"]()`` gives the title of each column.
        fits: Takes what ``arrange`` does, and returns whether to suggest this schema for files
            that are read without one. Of several that fit, the last registered is suggested.
        classes: Another library's classes that select this schema if given as ``schema=``, each
            as ``"the.module.that.defines.It"``. Their subclasses do not select it.

    >>> def arrange(columns):
    ...     muon = sr.io.Group({"px": "Muon_Px", "py": "Muon_Py"}, counter="NMuon")
    ...     return {"Muon": muon, "weight": "EventWeight"}
    >>> sr.register_schema("muons", arrange)
    """
    functions = (arrange, finish or arrange, fits or arrange)
    if not isinstance(name, str) or not all(map(callable, functions)):
        raise TypeError(
            "a schema is a name and one or more functions\n"
            'Call sr.register_schema("name", arrange), where arrange(columns) returns the fields.'
        )
    if isinstance(classes, str) or not all(isinstance(each, str) for each in classes):
        raise TypeError('classes must be a list of names\nWrite classes=["package.module.Class"].')
    _SCHEMAS[name] = Schema(arrange, finish, fits, frozenset(classes))


def schema_of_class(cls: type) -> str | None:
    """Return the name of the schema that exactly this class selects, if there is one."""
    full_name = f"{cls.__module__}.{cls.__qualname__}"
    return next((k for k, x in reversed(_SCHEMAS.items()) if full_name in x.classes), None)


def find_schema(name: SchemaName | Schema) -> Schema:
    """Return the schema registered under a name, or for a class.

    A schema that has been found stands for itself, so that it can be sent to a worker.
    """
    if isinstance(name, Schema):
        return name
    known = schema_of_class(name) if isinstance(name, type) else name
    if not isinstance(known, str) or known not in _SCHEMAS:
        how = "for" if isinstance(name, type) else "named"
        raise ValueError(
            f"there is no schema {how} {name!r}\n"
            f"Use one of {sorted(_SCHEMAS)}, or define it with sr.register_schema."
        )
    return _SCHEMAS[known]


def fitting_schema(stored: Type) -> str | None:
    """Return the name of the schema to suggest for rows of a type, if there is one."""
    if not isinstance(stored, RecordType):
        return None
    columns = dict(stored.contents)
    return next((k for k, x in reversed(_SCHEMAS.items()) if x.fits and x.fits(columns)), None)
