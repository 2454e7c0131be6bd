"""Arrow tables as layouts and back, with what Arrow cannot say kept in their metadata."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.arrow.arrays import Notes, layout_from_arrow, type_from_arrow
from serrate.interop.arrow.exporting import layout_to_arrow, nat_as_none
from serrate.layouts.layout import Layout, Option, Record
from serrate.layouts.time_zones import TIME_ZONE
from serrate.layouts.types import LeafType, OptionType, RecordType, Type, UnknownType, is_string

_KEY = b"serrate"
_VERSION = 1
_AWKWARD_OPTIONS = ("UnmaskedArray", "BitMaskedArray", "ByteMaskedArray", "IndexedOptionArray")


class TableNotes:
    """What Serrate or Awkward has recorded about a table's rows and columns.

    Attributes:
        columns: The notes on each column that has any.
        optional_columns: If rows may be missing, the columns that have nulls of their own too.
        titles: What was said of some columns and their fields, by dotted name.
    """

    def __init__(self, schema: pa.Schema) -> None:
        metadata = schema.metadata or {}
        rows: dict[str, Any] = {}
        for note in json.loads(metadata.get(b"ak:parameters", "[]")):
            rows.update(note)
        self.columns: dict[str, Notes] = json.loads(metadata.get(b"awkward_array_metadata", "{}"))
        self.parameters: dict[str, Any] = rows.get("RecordArray") or {}
        self.optional_columns: Sequence[str] | None = None
        if any(kind in rows for kind in _AWKWARD_OPTIONS):
            self.optional_columns = rows["optiontype_fields"]
        own = json.loads(metadata.get(_KEY, "{}"))
        self.titles: dict[str, str] = {}
        if own.get("version") == _VERSION:
            self.titles = own.get("titles", {})
            self.parameters = own["parameters"]
            # Other libraries keep the metadata of a table whose columns they change.
            self.columns = {
                field.name: own["columns"][field.name]
                for field in schema
                if _describes(own["columns"].get(field.name), field.type)
            }


def _describes(notes: Notes | None, arrow: pa.DataType) -> bool:
    if notes is None:
        return False
    inner = notes.get("subfield_metadata")
    if inner is None:
        return True
    return len(inner) == arrow.num_fields and all(
        _describes(each, arrow.field(k).type) for k, each in enumerate(inner)
    )


def _notes(type: Type) -> dict[str, Any]:
    """Return what `type_from_arrow` needs to restore a type, beyond its Arrow field."""
    notes: dict[str, Any] = {"is_nonnullable_nulltype": isinstance(type, UnknownType)}
    if isinstance(type, LeafType) and type.dtype.kind in "mM":
        notes["option_type"] = "False"  # Its nulls are NaT.
    if isinstance(type, OptionType):
        notes, type = {"mask_parameters": type.parameters}, type.content
    notes["record_is_tuple"] = isinstance(type, RecordType) and type.is_tuple
    if not is_string(type.parameters):
        notes["node_parameters"] = {k: x for k, x in type.parameters.items() if k != TIME_ZONE}
        inner = [_notes(child) for child in type.children]
        notes["subfield_metadata"] = inner if any(inner) else None
    return {key: value for key, value in notes.items() if value}


def layout_to_table(layout: Layout) -> pa.Table:
    """Return a NumPy layout as a column for each field, or else as one column with no name."""
    columns: Mapping[str, Layout] = {"": layout}
    parameters: Mapping[str, Any] = {}
    if isinstance(layout, Record) and not layout.is_tuple and set(layout.fields) - {""}:
        columns = {name: layout.field(name) for name in layout.fields}
        parameters = layout.parameters
    stored = {name: nat_as_none(column, always=True) for name, column in columns.items()}
    arrays = [layout_to_arrow(column) for column in stored.values()]
    fields = [
        pa.field(name, array.type, isinstance(column.type, OptionType | UnknownType))
        for (name, column), array in zip(stored.items(), arrays, strict=True)
    ]
    notes = {name: own for name, column in columns.items() if (own := _notes(column.type))}
    metadata = {_KEY: json.dumps({"version": _VERSION, "parameters": parameters, "columns": notes})}
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata))


def with_titles(schema: pa.Schema, titles: Mapping[str, str]) -> pa.Schema:
    """Return the schema of a table from `layout_to_table`, with titles among its notes."""
    if not titles:
        return schema
    own = json.loads(schema.metadata[_KEY]) | {"titles": titles}
    return schema.with_metadata({**schema.metadata, _KEY: json.dumps(own)})


def layout_from_table(table: pa.Table) -> Layout:
    """Return a table's rows, sharing its memory where possible."""
    names, notes = table.column_names, TableNotes(table.schema)
    if len(set(names)) < len(names):
        raise TypeError("two columns of the table have the same name\nRename one of them.")
    columns = {
        field.name: layout_from_arrow(column, type_from_arrow(field, notes.columns.get(field.name)))
        for field, column in zip(table.schema, table.columns, strict=True)
    }
    if names == [""]:
        return columns[""]
    if notes.optional_columns is None:
        return Record(NUMPY, columns, table.num_rows, notes.parameters)
    # A table has no missing rows, so Awkward makes each of their fields null.
    own = [name for name in names if name not in notes.optional_columns]
    present = [table[name].is_valid().to_numpy() for name in own or names]
    for name in own:
        column = columns[name]
        columns[name] = column.content if isinstance(column, Option) else column
    return Option(np.any(present, axis=0), Record(NUMPY, columns, table.num_rows, notes.parameters))
