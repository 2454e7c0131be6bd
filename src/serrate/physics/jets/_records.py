"""What the jets' factory and MET's have in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import serrate.namespace as sr


def mapped(name_map: Mapping[str, str | None], needed: Iterable[str]) -> dict[str, str]:
    """Return the names that have a field, which all the needed ones must."""
    fields = {name: field for name, field in name_map.items() if field is not None}
    if missing := [name for name in dict.fromkeys(needed) if name not in fields]:
        raise ValueError(
            f"the name map has no field for {', '.join(missing)}\n"
            f"Add each one, as in name_map[{missing[0]!r}] = 'field'."
        )
    return fields


def with_fields(records: sr.Array, fields: Mapping[str, Any]) -> sr.Array:
    """Return records with some fields added or replaced."""
    for name, values in fields.items():
        records = sr.with_field(records, values, name)
    return records


def variation(up: Any, down: Any) -> Any:
    """Return records that hold each record shifted both ways."""
    return sr.zip({"up": up, "down": down}, depth_limit=up.ndim)
