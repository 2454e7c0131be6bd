"""Reading a type back from the way that it prints."""

from __future__ import annotations

import functools
import json
import re
from typing import Any, NoReturn

import numpy as np

from serrate.layouts import types
from serrate.layouts.buffers import TAG
from serrate.layouts.parameters import checked_parameters, require_sound_text
from serrate.layouts.types import NO_PARAMETERS, OptionType, Parameters, Type, UnionType

PRIMITIVE = re.compile(
    r"(?:bool|u?int(?:8|16|32|64)|float(?:16|32|64|128)|complex(?:64|128|256))\b"
    r"|(?:datetime|timedelta)64\b(?:\[[0-9]*[A-Za-z]{1,2}\])?"
)
"""The spelling of a leaf's dtype."""

# Of two terminals that match, the one with the higher number wins. So a field may be named "var".
_GRAMMAR = r"""
?type: "unknown"                          -> unknown
     | DTYPE ("[" parameters "]")?        -> leaf
     | TEXT ("[" SIZE "]")?               -> text
     | (VAR | SIZE) "*" type              -> lists
     | "[" (VAR | SIZE) "*" type _end     -> lists
     | "?" type                           -> option
     | _OPTION "[" type _end              -> option
     | _UNION "[" slots _end              -> union
     | "{" fields "}"                     -> record
     | "(" slots ")"                      -> record
     | _STRUCT "[" "{" fields "}" _end    -> record
     | _TUPLE "[" "[" slots "]" _end      -> record
     | NAME "[" (fields | some) _end      -> named
slots: (type ("," type)* ","?)?
some: type ("," type)* ","?               -> slots
fields: (FIELD ":" type ("," FIELD ":" type)* ","?)?
_end: parameters? "]"
parameters: _PARAMETERS "{" (JSON_TEXT | json)* "}"
!json: "{" (JSON_TEXT | json)* "}"

_PARAMETERS.4: /(,\s*)?parameters\s*=/
FIELD.3: /([A-Za-z_]\w*|"([^"\\]|\\.)*")(?=\s*:)/
DTYPE.2: /PRIMITIVE/
TEXT.2: /(string|bytes|char|byte)\b/
_OPTION.2: /option\b/
_UNION.2: /union\b/
_STRUCT.2: /struct\b/
_TUPLE.2: /tuple\b/
VAR.2: /var\b/
NAME: /[A-Za-z_]\w*(?=\s*\[)/
SIZE: /[0-9]{1,18}\b/
JSON_TEXT: /"([^"\\]|\\.)*"|[^{}"]+/
%ignore /\s+/
""".replace("PRIMITIVE", PRIMITIVE.pattern)

_LENGTH = re.compile(r"\s*(?:##|[0-9]+)\s*\*")
_CHARACTERS = {"string": types.CHAR, "char": types.CHAR, "bytes": types.BYTE, "byte": types.BYTE}
_STRINGS = {"string": types.STRING, "bytes": types.BYTES}
_IN_WORDS = {"FIELD": "a field name and ':'", "$END": "the end"}
_SHOWN = 30


def parse_type(text: str) -> Type:
    """Return the type of one row. A leading ``N *`` or ``## *`` is the array's length."""
    import lark  # Slow to import, and many programs never spell a type.

    length = _LENGTH.match(text)
    rest = " " * length.end() + text[length.end() :] if length else text
    try:
        parsed: Type = _parser().parse(rest)
    except lark.UnexpectedInput as error:
        is_at_end = getattr(getattr(error, "token", None), "type", None) == "$END"
        position = len(text) if is_at_end else error.pos_in_stream or 0
        found = repr(text[position : position + _SHOWN]) if position < len(text) else "the end"
        _refuse(f"expected {_expected(error)} at character {position + 1}, but found {found}")
    return parsed


@functools.cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", start="type", transformer=_Builder())


def _expected(error: Any) -> str:
    names = error.interactive_parser.accepts()
    if "DTYPE" in names:
        return "a type"
    if len(names) > 1:
        names.discard("LSQB")  # Parameters may follow, but are seldom what is missing.
    spelled = {
        each.name: each.pattern.raw for each in _parser().terminals if each.pattern.type == "str"
    }
    words = [(_IN_WORDS | spelled).get(name) for name in names]
    return " or ".join(sorted(filter(None, words))) or "something else"


def _refuse(fault: str) -> NoReturn:
    raise ValueError(
        f"cannot read the type: {fault}\n"
        'Write it as str(array.type) does, such as "var * {x: float32, y: ?int64}".'
    ) from None


def _checked(type: Type) -> Type:
    types.require_depth(type.nesting)
    require_sound_text(type)
    return type


def _parameters(parts: list[Any], position: int) -> Parameters:
    return parts[position] if len(parts) > position else NO_PARAMETERS


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        _refuse(f"{text[:_SHOWN]!r} is not JSON")


class _Builder:
    """The parser calls the method of each rule that it has read, with what that rule holds."""

    def unknown(self, parts: list[Any]) -> Type:
        return types.UnknownType()

    def leaf(self, parts: list[Any]) -> Type:
        try:
            return _checked(types.LeafType(np.dtype(str(parts[0])), _parameters(parts, 1)))
        except TypeError:
            _refuse(f"{parts[0]} is not a dtype that NumPy has")

    def text(self, parts: list[Any]) -> Type:
        name, *size = parts
        characters = types.LeafType(np.dtype(np.uint8), _CHARACTERS[name])
        if name in _STRINGS:
            return self.lists([size[0] if size else "var", characters, _STRINGS[name]])
        return _refuse(f"a {name} has no size") if size else characters

    def lists(self, parts: list[Any]) -> Type:
        if parts[0] == "var":
            return _checked(types.ListType(parts[1], _parameters(parts, 2)))
        return _checked(types.RegularType(parts[1], int(parts[0]), _parameters(parts, 2)))

    def option(self, parts: list[Any]) -> Type:
        if isinstance(parts[0], OptionType):
            _refuse("there can be no option directly inside another")
        return _checked(OptionType(parts[0], _parameters(parts, 1)))

    def union(self, parts: list[Any]) -> Type:
        # An option of a union prints as a union of options.
        variants = parts[0].children
        plain = tuple(map(types.required, variants))
        if any(isinstance(each, UnionType) for each in plain):
            _refuse("there can be no union directly inside another")
        if not 2 <= len(plain) <= np.iinfo(TAG).max + 1:
            _refuse("a union must have 2 to 128 types")
        union = _checked(UnionType(plain, _parameters(parts, 1)))
        return union if plain == variants else OptionType(union)

    def record(self, parts: list[Any]) -> Type:
        return _checked(
            types.RecordType(parts[0].contents, parts[0].is_tuple, _parameters(parts, 1))
        )

    def named(self, parts: list[Any]) -> Type:
        return self.record([parts[1], {"__record__": str(parts[0]), **_parameters(parts, 2)}])

    def slots(self, parts: list[Any]) -> Type:
        return types.RecordType({str(k): each for k, each in enumerate(parts)}, is_tuple=True)

    def fields(self, parts: list[Any]) -> Type:
        contents: dict[str, Type] = {}
        for spelled, content in zip(parts[::2], parts[1::2], strict=True):
            name = _json(spelled) if spelled.startswith('"') else str(spelled)
            if name in contents:
                _refuse(f"the field name {name!r} is given twice")
            contents[name] = content
        return types.RecordType(contents)

    def parameters(self, parts: list[Any]) -> Parameters:
        return checked_parameters(_json(self.json(["{", *parts, "}"])))

    def json(self, parts: list[Any]) -> str:
        return "".join(parts)
