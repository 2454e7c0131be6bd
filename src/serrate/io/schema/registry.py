"""Named ways to arrange a file's flat columns into records."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from serrate.layouts.types import Type

if TYPE_CHECKING:
    from serrate.array.array import Array


@dataclass(frozen=True)
class Group:
    """Columns that make one field: a list of records if they are all lists, or else a record.

    Attributes:
        fields: The column for each field of the records.
        counter: A column of the lists' lengths, to read when none of their values is needed.
        name: The records' name, which gives them their behaviour.
    """

    fields: Mapping[str, str]
    counter: str | None = None
    name: str | None = None


Fields: TypeAlias = Mapping[str, str | Group]
Arrange: TypeAlias = Callable[[Mapping[str, Type]], Fields]


class Schema(NamedTuple):
    """What `register_schema` was given."""

    arrange: Arrange
    finish: Callable[[Array], Array] | None


_SCHEMAS: dict[str, Schema] = {}


def register_schema(
    name: str, arrange: Arrange, *, finish: Callable[[Array], Array] | None = None
) -> None:
    """Define what ``schema=name`` means to the readers, replacing any earlier meaning.

    Both functions run where the reader is called, so workers need not know of the schema.

    Args:
        name: The name to give as ``schema=``.
        arrange: Takes the type of each of the files' columns, by name. Returns the fields
            of a row, each a column's name or a `serrate.io.Group`. Other columns are left out.
        finish: Takes the lazy array, and returns the one that the reader should. From ROOT, the
            array's ``attrs["@describe"]()`` gives the title of each branch.

    >>> def arrange(columns):
    ...     muon = sr.io.Group({"px": "Muon_Px", "py": "Muon_Py"}, counter="NMuon")
    ...     return {"Muon": muon, "weight": "EventWeight"}
    >>> sr.register_schema("muons", arrange)
    """
    if not isinstance(name, str) or not callable(arrange) or not callable(finish or arrange):
        raise TypeError(
            "a schema is a name and one or two functions\n"
            'Call sr.register_schema("name", arrange), where arrange(columns) returns the fields.'
        )
    _SCHEMAS[name] = Schema(arrange, finish)


def find_schema(name: str) -> Schema:
    """Return the schema registered under a name."""
    if not isinstance(name, str) or name not in _SCHEMAS:
        raise ValueError(
            f"there is no schema named {name!r}\n"
            f"Use one of {sorted(_SCHEMAS)}, or define it with sr.register_schema."
        )
    return _SCHEMAS[name]
