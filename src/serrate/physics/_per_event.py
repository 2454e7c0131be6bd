"""Arrays of one value for each event."""

from __future__ import annotations

from typing import Any

import serrate.namespace as sr
from serrate.physics._values import Value, as_value, is_array


def per_event(given: Any, what: str, missing: bool | float) -> Value:
    """Return a scalar or a flat array, with a value in the place of each None."""
    value = as_value(given)
    if not is_array(value):
        return value
    if value.ndim > 1 or value.fields:
        raise ValueError(
            f"{what} must have one value for each event, but its type is {value.type}\n"
            "Reduce it first, as with sr.any, sr.all or sr.prod along axis=1."
        )
    return sr.fill_none(value, missing) if value.ndim else value


def known_length(value: Value) -> int | None:
    """Return the length of an array, if it is known without computing."""
    length: int | None = value.type.length if is_array(value) and value.ndim else None
    return length


def require_length(value: Value, length: int | None, what: str) -> None:
    """Refuse an array that is known to be for another number of events."""
    own = known_length(value)
    if own is not None and length is not None and own != length:
        raise ValueError(
            f"{what} has {own} values, but there are {length} events\n"
            "Make them all from the same events, before any selection."
        )
