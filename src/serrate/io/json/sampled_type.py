"""The type that Awkward would infer for a JSON file's rows, found mostly at pyarrow's speed.

Python infers a type from the first few rows. pyarrow then parses each block as that type, which
shows where the nulls are. Only for a block that does not fit, say with a new key or a first float,
does Python infer again.
"""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Container
from typing import Any

from serrate.interop.python.inference import TooManyFieldsError, infer_type
from serrate.io.files.paths import File
from serrate.io.json.lines import Block, next_block
from serrate.io.json.native import NativeParser, paths_with_nulls
from serrate.io.json.text import FLATTEN_IT, TOO_DEEP, Rows, misfit, parsed
from serrate.io.schema.unify import Unifier
from serrate.layouts.buffers import Items, Path
from serrate.layouts.types import ListType, OptionType, RecordType, Type, UnknownType, required

MAX_FIELDS = 10_000

_FIRST_BYTES = 1 << 14
_TOO_MANY_KEYS = "Store them as lists of pairs, or choose the fields to read with type=."
_UNIFY = Unifier(makes_unions=True)


class Sampler:
    """The ``type`` of all the rows of a file that it has been shown."""

    def __init__(self, file: File) -> None:
        self._file = file
        self.type: Type = UnknownType()
        self._parser: NativeParser | None = None

    def add_block(self, block: Block) -> Any:
        """Take in some lines, and return them as an Arrow array if pyarrow has parsed them."""
        stream = io.BytesIO(block.data)
        if self._parser is None and (head := next_block(stream, block.start, _FIRST_BYTES)):
            self.add_rows(parsed(self._file, head))
            if len(head.data) == len(block.data):
                return None
        if self._parser is None or (array := self._parser.parse(block)) is None:
            self.add_rows(parsed(self._file, block))
            return None
        self.type = _with_options(self.type, set(paths_with_nulls(array, self.type)))
        return array

    def add_rows(self, rows: Rows) -> None:
        """Take in some values."""
        if not rows.values:
            return
        found = _UNIFY([self.type, self._inferred(rows)])
        if _most_fields(found) > MAX_FIELDS:
            fault = f"the objects in one place have more than {MAX_FIELDS} different keys"
            raise misfit(self._file, rows.lines[0], fault, _TOO_MANY_KEYS)
        if self._parser is None or found != self.type:
            self.type, self._parser = found, NativeParser(found, is_closed=True)

    def _inferred(self, rows: Rows) -> Type:
        try:
            return infer_type(rows.values, most_fields=MAX_FIELDS)
        except TooManyFieldsError as error:
            fault, remedy = str(error), _TOO_MANY_KEYS
        except ValueError:
            fault, remedy = TOO_DEEP, FLATTEN_IT
        line = next((k for x, k in zip(*rows, strict=True) if _is_refused(x)), rows.lines[0])
        raise misfit(self._file, line, fault, remedy)


def _is_refused(value: Any) -> bool:
    try:
        infer_type([value], most_fields=MAX_FIELDS)
    except ValueError:
        return True
    return False


def _most_fields(type: Type) -> int:
    return max([len(type.children), *map(_most_fields, type.children)])


def _with_options(type: Type, paths: Container[Path], path: Path = ()) -> Type:
    content = required(type)
    if isinstance(content, RecordType):
        fields = {k: _with_options(x, paths, (*path, k)) for k, x in content.contents.items()}
        content = RecordType(fields)
    elif isinstance(content, ListType):
        items = _with_options(content.content, paths, (*path, Items()))
        content = dataclasses.replace(content, content=items)
    return OptionType(content) if path in paths or isinstance(type, OptionType) else content
