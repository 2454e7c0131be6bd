"""The types of items. They print as Awkward's do."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, TypeAlias

from serrate.ir.functions import DType
from serrate.layouts.cached import cached_property

Parameters: TypeAlias = Mapping[str, Any]
"""JSON values by name. Never changed in place, so they can be shared."""

NO_PARAMETERS: Parameters = {}
STRING: Parameters = {"__array__": "string"}
BYTES: Parameters = {"__array__": "bytestring"}
CHAR: Parameters = {"__array__": "char"}
BYTE: Parameters = {"__array__": "byte"}

MAX_DEPTH = 64

_TYPE_NAMES = {"string": "string", "bytestring": "bytes", "char": "char", "byte": "byte"}
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_RESERVED = re.compile(
    r"unknown|string|bytes|char|byte|option|tuple|struct|union|categorical|var|parameters|type"
    r"|bool|u?int(8|16|32|64)|float(16|32|64|128)|complex(64|128|256)|datetime64|timedelta64"
)


def is_string(parameters: Parameters) -> bool:
    """Return whether parameters mark lists as strings or bytes."""
    return parameters.get("__array__") in ("string", "bytestring")


def require_depth(depth: int) -> None:
    """Refuse data that is nested too deeply."""
    if depth > MAX_DEPTH:
        raise ValueError(
            f"the data is nested more than {MAX_DEPTH} levels deep\n"
            "Flatten some of its lists or records, or store the inner part as text."
        )


class Type:
    """The type of one item of an array."""

    parameters: Parameters

    @property
    def children(self) -> Sequence[Type]:
        """The types directly inside this one."""
        return ()

    @cached_property
    def depths(self) -> tuple[int, int]:
        """The fewest and the most dimensions, over all fields, of an array of these items."""
        if is_string(self.parameters) or not self.children:
            return 1, 1
        levels = isinstance(self, ListType | RegularType)
        inner = [child.depths for child in self.children]
        return levels + min(low for low, _ in inner), levels + max(high for _, high in inner)

    @cached_property
    def nesting(self) -> int:
        """The levels that count towards `MAX_DEPTH`: the rows, lists and records."""
        children = self.children
        if not children or is_string(self.parameters):
            return 1
        levels = not isinstance(self, OptionType | UnionType)
        return levels + max([child.nesting for child in children])

    @cached_property
    def ndim(self) -> int:
        """The dimensions of an array of these items, down to its records; -1 if they vary."""
        if isinstance(self, RecordType) or is_string(self.parameters) or not self.children:
            return 1
        inner = {child.ndim for child in self.children}
        if len(inner) > 1 or -1 in inner:
            return -1
        return inner.pop() + isinstance(self, ListType | RegularType)

    @cached_property
    def shape(self) -> tuple[int | None, ...]:
        """The size of each list level, down to records or a union; None where it varies."""
        if isinstance(self, OptionType):
            return self.content.shape
        if isinstance(self, ListType | RegularType) and not is_string(self.parameters):
            return (self.size if isinstance(self, RegularType) else None, *self.content.shape)
        return ()

    @cached_property
    def fields(self) -> Sequence[str]:
        """The fields of the outermost records; in a union, those that every variant has."""
        if isinstance(self, RecordType):
            return tuple(self.contents)
        first, *others = [child.fields for child in self.children] or [()]
        if not others:
            return first
        return tuple(name for name in first if all(name in other for other in others))

    @property
    def holds_strings(self) -> bool:
        """Whether every value, at whatever depth, is a string."""
        inner = self.children
        return is_string(self.parameters) or (bool(inner) and all(x.holds_strings for x in inner))

    @property
    def holds_tuples(self) -> bool:
        """Whether the outermost records are tuples."""
        if isinstance(self, RecordType):
            return self.is_tuple
        return bool(self.children) and all(child.holds_tuples for child in self.children)

    @cached_property
    def record_name(self) -> str | None:
        """The name of the outermost records, if they have one and the same."""
        if isinstance(self, RecordType):
            return self.parameters.get("__record__")
        names = {child.record_name for child in self.children}
        return names.pop() if len(names) == 1 else None

    def _shown(self, *spoken: str) -> str:
        """Return the text for the parameters, except those that the type's name already shows."""
        shown = {k: v for k, v in self.parameters.items() if k not in spoken}
        return f"parameters={json.dumps(shown)}" if shown else ""

    def _list_text(self, plain: str, named: str = "") -> str:
        name = _TYPE_NAMES.get(self.parameters.get("__array__", ""))
        if name is not None:
            return name + named
        return f"[{plain}, {self._shown()}]" if self._shown() else plain

    def __repr__(self) -> str:
        return f"<type {self}>"


@dataclass(repr=False)
class UnknownType(Type):
    """The type of the items of a list that has none."""

    parameters: Parameters = field(default_factory=dict)

    def __str__(self) -> str:
        return "unknown"


@dataclass(repr=False)
class LeafType(Type):
    """A boolean, number, time or duration."""

    dtype: DType
    parameters: Parameters = field(default_factory=dict)

    def __str__(self) -> str:
        name = _TYPE_NAMES.get(self.parameters.get("__array__", ""))
        if name is not None:
            return name
        return f"{self.dtype}[{self._shown()}]" if self._shown() else str(self.dtype)


@dataclass(repr=False)
class ListType(Type):
    """A list of any length, or a string."""

    content: Type
    parameters: Parameters = field(default_factory=dict)

    @property
    def children(self) -> Sequence[Type]:
        return (self.content,)

    def __str__(self) -> str:
        return self._list_text(f"var * {self.content}")


@dataclass(repr=False)
class RegularType(Type):
    """A list of a fixed size."""

    content: Type
    size: int
    parameters: Parameters = field(default_factory=dict)

    @property
    def children(self) -> Sequence[Type]:
        return (self.content,)

    def __str__(self) -> str:
        return self._list_text(f"{self.size} * {self.content}", f"[{self.size}]")


@dataclass(repr=False)
class RecordType(Type):
    """A record, or a tuple, whose fields are named ``"0"``, ``"1"``, and so on."""

    contents: Mapping[str, Type]
    is_tuple: bool = False
    parameters: Parameters = field(default_factory=dict)

    @property
    def children(self) -> Sequence[Type]:
        return tuple(self.contents.values())

    def __str__(self) -> str:
        body = ", ".join(
            str(content) if self.is_tuple else f"{quoted(name)}: {content}"
            for name, content in self.contents.items()
        )
        name = self.record_name
        if name is not None and _IDENTIFIER.fullmatch(name) and not _RESERVED.fullmatch(name):
            return f"{name}[{', '.join(filter(None, [body, self._shown('__record__')]))}]"
        if not self._shown():
            return f"({body})" if self.is_tuple else f"{{{body}}}"
        plain = f"tuple[[{body}]" if self.is_tuple else f"struct[{{{body}}}"
        return f"{plain}, {self._shown()}]"


@dataclass(repr=False)
class OptionType(Type):
    """An item that may be missing."""

    content: Type
    parameters: Parameters = field(default_factory=dict)

    @property
    def children(self) -> Sequence[Type]:
        return (self.content,)

    def __str__(self) -> str:
        content = self.content
        if isinstance(content, UnionType):
            return str(UnionType(tuple(map(OptionType, content.contents)), content.parameters))
        if self._shown():
            return f"option[{content}, {self._shown()}]"
        is_list = isinstance(content, ListType | RegularType) and not is_string(content.parameters)
        return f"option[{content}]" if is_list else f"?{content}"


@dataclass(repr=False)
class UnionType(Type):
    """An item of one of several types."""

    contents: tuple[Type, ...]
    parameters: Parameters = field(default_factory=dict)

    @property
    def children(self) -> Sequence[Type]:
        return self.contents

    def __str__(self) -> str:
        return f"union[{', '.join(filter(None, [*map(str, self.contents), self._shown()]))}]"


@dataclass
class ArrayType:
    """The type of a whole array. ``length`` is None until a lazy array is computed."""

    content: Type
    length: int | None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str | bytes | Number):
            raise TypeError(
                f"cannot compare the type of an array with {other!r}\n"
                'For a field named "type", write array["type"]. For the type as text, use str().'
            )
        if not isinstance(other, ArrayType):
            return NotImplemented
        return (self.content, self.length) == (other.content, other.length)

    def __hash__(self) -> int:
        return hash((self.content, self.length))

    def __str__(self) -> str:
        return f"{'##' if self.length is None else self.length} * {self.content}"


def required(type: Type) -> Type:
    """Return a type without its option."""
    return type.content if isinstance(type, OptionType) else type


def quoted(name: str) -> str:
    """Return a field's name as a type or a record shows it."""
    return name if _IDENTIFIER.fullmatch(name) else json.dumps(name)


def has_strings(type: Type) -> bool:
    """Return whether there are strings or bytes anywhere in a type."""
    return is_string(type.parameters) or any(map(has_strings, type.children))
