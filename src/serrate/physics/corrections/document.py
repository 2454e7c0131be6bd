"""JSON values that know where in their file they are."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any, TypeVar

T = TypeVar("T")

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer"}
_REMEDY = "Correct the file, so that it follows correctionlib's schema 2."


class Place:
    """A value, with the way to it from the top of its file, for errors to name."""

    __slots__ = ("_key", "_parent", "value")

    def __init__(self, value: Any, parent: Place | None, key: str | int) -> None:
        self.value, self._parent, self._key = value, parent, key

    @classmethod
    def load(cls, text: str | bytes, source: str) -> Place:
        """Return the top of a document."""
        try:
            return cls(json.loads(text), None, source)
        except json.JSONDecodeError as error:
            fault = f"{error.msg}, at line {error.lineno}, column {error.colno}"
        except RecursionError:
            fault = "it is nested too deeply"
        except ValueError as error:
            fault = str(error)
        raise ValueError(f"{source} cannot be read as JSON: {fault}\n{_REMEDY}")

    def fault(self, problem: str) -> ValueError:
        """Return the error for something wrong with this value."""
        path, place = "", self
        while place._parent is not None:
            key = place._key
            path = (f"[{key}]" if isinstance(key, int) else f".{key}") + path
            place = place._parent
        return ValueError(f"{place._key}, at {path[1:] or 'its top'}: {problem}\n{_REMEDY}")

    def expected(self, what: str) -> ValueError:
        """Return the error for a value of the wrong kind."""
        found = self.value
        shown = _KINDS[type(found)] if isinstance(found, dict | list) else json.dumps(found)[:60]
        return self.fault(f"expected {what}, but found {shown}")

    def of(self, kind: type[T]) -> T:
        """Return the value, which must be of a kind."""
        if type(self.value) is not kind:
            raise self.expected(_KINDS[kind])
        return self.value

    def one_of(self, choices: Collection[str]) -> str:
        """Return the value, which must be one of some strings."""
        if type(self.value) is not str or self.value not in choices:
            raise self.expected(f"one of {', '.join(choices)}")
        return self.value

    def number(self) -> float:
        """Return the value, which must be a number."""
        if type(self.value) is float:
            return self.value
        if type(self.value) is not int or self.value.bit_length() > 1023:
            raise self.expected("a number")
        return float(self.value)

    def numbers(self) -> list[float]:
        """Return the value, which must be a list of numbers."""
        values: list[Any] = self.of(list)
        if set(map(type, values)) <= {float}:
            return values
        return [item.number() for item in self.items()]

    def items(self) -> list[Place]:
        """Return the items of a list."""
        return [Place(item, self, at) for at, item in enumerate(self.of(list))]

    def __getitem__(self, key: str) -> Place:
        if key not in self.of(dict):
            raise self.fault(f'"{key}" is missing')
        return Place(self.value[key], self, key)

    def get(self, key: str, default: Any) -> Place:
        """Return a member that may be absent or null."""
        value = self.of(dict).get(key)
        return Place(default if value is None else value, self, key)
