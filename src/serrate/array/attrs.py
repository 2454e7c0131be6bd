"""``attrs``: a user's own notes on an array, which results inherit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from serrate.array.operands import HoldsLayout
from serrate.layouts.types import Type

Result = TypeVar("Result")

EVENTS = "@serrate.events"
"""The key of `EventNotes`."""


class EventNotes(NamedTuple):
    """The attributes that a batch run gives to its events, whose fields are ``columns``."""

    metadata: Mapping[str, Any]
    parameters: Mapping[str, Any]
    columns: frozenset[str]

    def answers(self, name: str, type: Type) -> bool:
        """Return whether an attribute is one of these, and not a field of some inner records."""
        if name not in ("metadata", "parameters"):
            return False
        return name not in type.fields or not self.columns.isdisjoint(type.fields)


def inherit(
    result: Result, arguments: Iterable[Any], given: Mapping[str, Any] | None = None
) -> Result:
    """Give each array in a result the ``given`` attrs, or else those of the arguments.

    Where two arguments have the same key, the earlier wins.
    """
    if given is None:
        found = [array._attrs for array in _arrays(arguments) if array._attrs]
        if not found:
            return result
        given = {key: value for attrs in reversed(found) for key, value in attrs.items()}
    for array in _arrays([result]):
        object.__setattr__(array, "_attrs", dict(given))
    return result


def _arrays(values: Iterable[Any]) -> list[HoldsLayout]:
    """Return the arrays among some values, and directly inside the containers among them."""
    found = []
    for value in values:
        if isinstance(value, HoldsLayout):
            found.append(value)
        elif isinstance(value, (list, tuple, dict)):
            inner = value.values() if isinstance(value, dict) else value
            found += [each for each in inner if isinstance(each, HoldsLayout)]
    return found


def lasting(attrs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the attrs that are pickled. As in Awkward, a key that starts with ``@`` is not."""
    return {key: value for key, value in (attrs or {}).items() if not key.startswith("@")}
