"""What the schemas of several experiments need."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import serrate.namespace as sr


def with_fields(records: Any, fields: Mapping[str, Any]) -> Any:
    """Return records with more fields. A vector does not change form, as on an assignment."""
    name = records.type.content.record_name
    records = sr.with_name(records, None)
    for field, value in fields.items():
        records = sr.with_field(records, value, field)
    return sr.with_name(records, name)


def owner(column: str, collections: Mapping[str, object]) -> str | None:
    """Return the longest name of a collection that a column's name starts with, before a ``_``."""
    prefixes = (column[:at] for at in range(len(column) - 2, 0, -1) if column[at] == "_")
    return next((prefix for prefix in prefixes if prefix in collections), None)
