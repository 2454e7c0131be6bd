"""``attrs``: a user's own notes on an array, which results inherit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from serrate.array.operands import HoldsLayout, is_awkward_array
from serrate.backends.tracer import TYPETRACER
from serrate.ir.source_line import Lines, with_current_line
from serrate.layouts.types import Type

Result = TypeVar("Result")

EXTRA = "@serrate.attributes"
"""The key under which attrs hold `ExtraAttributes`, so that results inherit those too."""
_PLAIN = frozenset({bool, int, float, str, type(None)})


class ExtraAttributes(NamedTuple):
    """Attributes from `add_attributes`, and the ``fields`` that the array had at the time."""

    values: Mapping[str, Any]
    fields: frozenset[str]

    def answers(self, name: str, type: Type) -> bool:
        """Return whether an attribute is one of these, and not a field of some inner records."""
        is_inner_field = name in type.fields and self.fields.isdisjoint(type.fields)
        return name in self.values and not is_inner_field


def add_attributes(array: HoldsLayout, **values: Any) -> None:
    """Make ``array.name`` give a value, on this array and on whatever is made from it."""
    extra = ExtraAttributes(values, frozenset(array._layout.type.fields))
    object.__setattr__(array, "_attrs", {**(array._attrs or {}), EXTRA: extra})


def inherit(
    result: Result, arguments: Iterable[Any], given: Mapping[str, Any] | None = None
) -> Result:
    """Give each array in a result the ``given`` attrs, or else those of the arguments.

    Where two arguments have the same key, the earlier wins. Results also inherit the source lines
    that the arguments came from, which `serrate.explain` needs.
    """
    if given is None and isinstance(result, HoldsLayout) and type(arguments) is tuple:
        # Nearly always there is one result, of numbers and of arrays that have no attrs.
        lines = result._lines
        for value in arguments:
            if isinstance(value, HoldsLayout) and not value._attrs:
                lines |= value._lines
            elif type(value) not in _PLAIN:
                break
        else:
            if result._layout.xp is TYPETRACER:
                object.__setattr__(result, "_lines", with_current_line(lines))
            return result
    arrays: list[HoldsLayout] = []
    found: list[Mapping[str, Any]] = []
    for value in _unpacked(arguments):
        if isinstance(value, HoldsLayout):
            arrays.append(value)
            if value._attrs:
                found.append(value._attrs)
        elif is_awkward_array(value) and value.attrs:
            found.append(value.attrs)
    if given is None and found:
        given = {key: value for attrs in reversed(found) for key, value in attrs.items()}
    for array in _unpacked([result]):
        if isinstance(array, HoldsLayout):
            with_lines_of(array, arrays)
            if given is not None:
                object.__setattr__(array, "_attrs", dict(given))
    return result


def with_lines_of(result: Result, values: Iterable[Any]) -> Result:
    """Note that a result also comes from some values, whose attrs it does not take."""
    if isinstance(result, HoldsLayout) and result._layout.xp is TYPETRACER:
        object.__setattr__(result, "_lines", result._lines | lines_of(values))
    return result


def lines_of(values: Iterable[Any]) -> Lines:
    """Return the source lines that some arrays came from, and the one that is running now."""
    lines = 0
    for value in values:
        if isinstance(value, HoldsLayout):
            lines |= value._lines
    return with_current_line(lines)


def _unpacked(values: Iterable[Any]) -> list[Any]:
    """Return some values, with the arrays directly inside each container in place of it."""
    found = []
    for value in values:
        if isinstance(value, (list, tuple, dict)):
            inner = value.values() if isinstance(value, dict) else value
            # A list may be a million numbers, which a test of their attributes rules out quickly.
            found += [each for each in inner if hasattr(each, "attrs")]
        else:
            found.append(value)
    return found


def lasting(attrs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the attrs that are pickled. As in Awkward, a key that starts with ``@`` is not."""
    return {key: value for key, value in (attrs or {}).items() if not key.startswith("@")}
