"""Reading a type back from the way that it prints."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from serrate.ir.functions import DType
from serrate.layouts.buffers import TAG
from serrate.layouts.parameters import checked_parameters, require_sound_text
from serrate.layouts.types import (
    BYTE,
    BYTES,
    CHAR,
    NO_PARAMETERS,
    STRING,
    LeafType,
    ListType,
    OptionType,
    Parameters,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
    require_depth,
)

PRIMITIVE = re.compile(
    r"(?:bool|u?int(?:8|16|32|64)|float(?:16|32|64|128)|complex(?:64|128|256))\b"
    r"|(?:datetime|timedelta)64\b(?:\[[0-9]*[A-Za-z]{1,2}\])?"
)
"""The spelling of a leaf's dtype."""

_SPACE = re.compile(r"\s*")
_NAME = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_SIZE = re.compile(r"[0-9]{1,18}")
_LENGTH = re.compile(r"(?:##|[0-9]+)\s*\*")
_DIMENSION = re.compile(rf"(var|{_SIZE.pattern})\s*\*")
_FIELD = re.compile(rf'({_NAME.pattern}|"(?:[^"\\]|\\.)*")\s*:')
_PARAMETERS = re.compile(r"parameters\s*=")
_TEXT = {"string": (STRING, CHAR), "bytes": (BYTES, BYTE)}
_CHARACTERS = {"char": CHAR, "byte": BYTE}
_UINT8: DType = np.dtype(np.uint8)
_CONTEXT = 30


def parse_type(text: str) -> Type:
    """Return the type of one row. A leading ``N *`` or ``## *`` is the array's length."""
    parser = _Parser(text)
    parser.match(_LENGTH)
    type = parser.type(1)
    if parser.position < len(text):
        parser.fail("the end")
    return type


class _Parser:
    """Recursive descent. ``position`` is always past any white space."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._advance(0)

    def type(self, depth: int, inside: frozenset[str] = frozenset()) -> Type:
        """Read a type. ``inside`` holds the options and unions around it, at the same depth."""
        require_depth(depth)
        type = self._type(depth, inside)
        require_sound_text(type)
        return type

    def _type(self, depth: int, inside: frozenset[str]) -> Type:
        if self._accept("?"):
            return OptionType(self.type(depth, self._within(inside, "option")))
        if self._accept("{"):
            return RecordType(self._fields("}", depth, is_tuple=False))
        if self._accept("("):
            return RecordType(self._fields(")", depth, is_tuple=True), is_tuple=True)
        if self._accept("["):
            size = (self.match(_DIMENSION) or self.fail("'var *' or a size"))[1]
            return _lists(size, self.type(depth + 1), self._end())
        if dimension := self.match(_DIMENSION):
            return _lists(dimension[1], self.type(depth + 1), NO_PARAMETERS)
        if (dtype := self._dtype()) is not None:
            return LeafType(dtype, self._end() if self._accept("[") else NO_PARAMETERS)
        return self._named(depth, inside)

    def _named(self, depth: int, inside: frozenset[str]) -> Type:
        start = self.position
        name = (self.match(_NAME) or self.fail("a type"))[0]
        if name == "unknown":
            return UnknownType()
        if name in _CHARACTERS:
            return LeafType(_UINT8, _CHARACTERS[name])
        if name in _TEXT:
            size = "var"
            if self._accept("["):
                size = (self.match(_SIZE) or self.fail("a size"))[0]
                self._expect("]")
            marker, characters = _TEXT[name]
            return _lists(size, LeafType(_UINT8, characters), marker)
        if name == "var" or not self._accept("["):
            self.fail("a type", start)
        if name == "option":
            content = self.type(depth, self._within(inside, "option"))
            return OptionType(content, self._end())
        if name == "union":
            return self._union(depth, self._within(inside, "union"))
        if name in ("struct", "tuple"):
            opening, closing = "[]" if name == "tuple" else "{}"
            self._expect(opening)
            contents = self._fields(closing, depth, name == "tuple")
            return RecordType(contents, name == "tuple", self._end())
        is_tuple = not (self._sees(_FIELD) or self._sees(_PARAMETERS) or self._sees_text("]"))
        contents = self._contents("]", depth, is_tuple)
        return RecordType(contents, is_tuple, {"__record__": name, **self._end()})

    def _union(self, depth: int, inside: frozenset[str]) -> Type:
        variants = [self.type(depth, inside) for _ in self._items("]")]
        if not 2 <= len(variants) <= np.iinfo(TAG).max + 1:
            self.fail("a union of 2 to 128 types")
        # An option of a union prints as a union of options.
        plain = tuple(x.content if isinstance(x, OptionType) else x for x in variants)
        union = UnionType(plain, self._end())
        return OptionType(union) if any(isinstance(x, OptionType) for x in variants) else union

    def _fields(self, closing: str, depth: int, is_tuple: bool) -> dict[str, Type]:
        contents = self._contents(closing, depth, is_tuple)
        self._expect(closing)
        return contents

    def _contents(self, closing: str, depth: int, is_tuple: bool) -> dict[str, Type]:
        contents: dict[str, Type] = {}
        for _ in self._items(closing):
            start = self.position
            name = str(len(contents)) if is_tuple else self._field_name()
            if name in contents:
                self.fail("a new field name", start)
            contents[name] = self.type(depth + 1)
        return contents

    def _field_name(self) -> str:
        start = self.position
        found = self.match(_FIELD) or self.fail("a field name and ':'")
        return str(self._json(start)[0]) if found[1].startswith('"') else found[1]

    def _items(self, closing: str) -> Iterator[None]:
        """Stop before each item of a list with commas, up to its end or its parameters."""
        while not (self._sees_text(closing) or self._sees(_PARAMETERS)):
            yield
            if not self._sees_text(closing) and not self._accept(","):
                self.fail(f"',' or {closing!r}")

    def _end(self) -> Parameters:
        """Read any parameters, and the bracket that closes them."""
        parameters = NO_PARAMETERS
        self._accept(",")
        if self.match(_PARAMETERS):
            value, end = self._json(self.position)
            parameters = checked_parameters(value)
            self._advance(end)
        self._expect("]")
        return parameters

    def _dtype(self) -> DType | None:
        start = self.position
        if (found := self.match(PRIMITIVE)) is None:
            return None
        try:
            return np.dtype(found[0])
        except TypeError:
            self.fail("a dtype that NumPy has", start)

    def _json(self, start: int) -> tuple[Any, int]:
        try:
            return json.JSONDecoder().raw_decode(self.text, start)
        except (ValueError, RecursionError):
            self.fail("JSON", start)

    def _within(self, inside: frozenset[str], wrapper: str) -> frozenset[str]:
        if wrapper in inside:
            self.fail(f"no {wrapper} directly inside another")
        return inside | {wrapper}

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Read a pattern, if it comes next."""
        found = pattern.match(self.text, self.position)
        if found:
            self._advance(found.end())
        return found

    def _sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.position) is not None

    def _sees_text(self, text: str) -> bool:
        return self.text.startswith(text, self.position)

    def _accept(self, text: str) -> bool:
        if seen := self._sees_text(text):
            self._advance(self.position + len(text))
        return seen

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            self.fail(repr(text))

    def _advance(self, position: int) -> None:
        space = _SPACE.match(self.text, position)
        assert space is not None
        self.position: int = space.end()

    def fail(self, expected: str, position: int | None = None) -> NoReturn:
        """Refuse the text, showing where."""
        position = self.position if position is None else position
        rest = self.text[position : position + _CONTEXT]
        raise ValueError(
            f"cannot read the type: expected {expected} at character {position + 1}, "
            f"but found {repr(rest) if rest else 'the end'}\n"
            'Write it as str(array.type) does, such as "var * {x: float32, y: ?int64}".'
        ) from None


def _lists(size: str, content: Type, parameters: Parameters) -> Type:
    if size == "var":
        return ListType(content, parameters)
    return RegularType(content, int(size), parameters)
