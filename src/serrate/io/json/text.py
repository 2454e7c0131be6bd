"""The text of a JSON file as Python values: one on each line, or those of a single document."""

from __future__ import annotations

import json
import re
import string
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from serrate.interop.python.converter import Spelled
from serrate.io.errors import UnreadableFileError, WrongTypeError, reading
from serrate.io.files.paths import File
from serrate.io.files.streams import open_stream
from serrate.io.json import lines as json_lines
from serrate.io.json.lines import Block, blocks
from serrate.layouts.types import MAX_DEPTH

TOO_DEEP = f"the data is nested more than {MAX_DEPTH} levels deep"
FLATTEN_IT = "Flatten some of its lists or objects, or store the inner part as text."

_SPACE = re.compile(r"[ \t\r\n]*")
_LINE_SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$")


class Rows(NamedTuple):
    """Some values, and the line on which each starts."""

    values: list[Any]
    lines: list[int]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        kept = zip(names, [*fields, None], strict=False)
        raise ValueError(f"an object has the key {next(a for a, b in kept if a != b)!r} twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=Spelled)


class InvalidJsonError(UnreadableFileError):
    """A file's text is not JSON."""

    remedy = "Correct it, or say with line_delimited= whether each line is a value of its own."


def misfit(file: File, line: int, fault: object, remedy: str) -> WrongTypeError:
    """Return the error for a value that the array cannot hold."""
    return WrongTypeError(f"{fault}\n  in {file.name}, line {line}\n{remedy}")


def _blame(file: File, line: int, error: Exception) -> Exception:
    if isinstance(error, RecursionError):
        return misfit(file, line, TOO_DEEP, FLATTEN_IT)
    if isinstance(error, json.JSONDecodeError):
        fault = error.msg.removesuffix(" at").removesuffix(" starting")
        return InvalidJsonError(file.name, f"line {line}, column {error.colno}: {fault}")
    return InvalidJsonError(file.name, f"line {line}: {error}")


def _text(file: File, data: bytes, line: int) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise UnreadableFileError(file.name, f"line {line} is not UTF-8 text") from None


def _numbered(file: File, block: Block) -> list[tuple[int, str]]:
    lines = enumerate(_text(file, block.data, block.start.line).split("\n"), block.start.line)
    return [(number, text) for number, text in lines if text.strip(string.whitespace)]


def parsed(file: File, block: Block) -> Rows:
    """Return the value on each of a block's lines that is not blank."""
    rows = Rows([], [])
    for line, text in _numbered(file, block):
        try:
            # Files that were joined end to end may each have begun with a byte-order mark.
            rows.values.append(_DECODER.decode(text.removeprefix("\ufeff")))
        except (ValueError, RecursionError) as error:
            raise _blame(file, line, error) from None
        rows.lines.append(line)
    return rows


def document(file: File) -> Iterator[Rows]:
    """Yield the items of a document that is an array, a block at a time, or else its one value."""
    with open_stream(file) as stream:
        text = _text(file, stream.read(), 1)

    def skip(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]

    at = skip(0)
    is_array = text.startswith("[", at)
    at = skip(at + is_array)
    is_done = text.startswith("]", at) if is_array else at == len(text)
    rows, line, counted, began = Rows([], []), 1, 0, at
    try:
        while not is_done:
            line, counted = line + text.count("\n", counted, at), at
            value, at = _DECODER.raw_decode(text, at)
            rows.values.append(value)
            rows.lines.append(line)
            at = skip(at)
            is_done = not is_array or text.startswith("]", at)
            if not is_done:
                if not text.startswith(",", at):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
                at = skip(at + 1)
                if at - began > json_lines.BLOCK_BYTES:
                    yield rows
                    rows, began = Rows([], []), at
        if skip(at + is_array) < len(text):
            raise json.JSONDecodeError("Extra data", text, skip(at + is_array))
    except (ValueError, RecursionError) as error:
        raise _blame(file, getattr(error, "lineno", line), error) from None
    yield rows


def has_line_suffix(file: File) -> bool:
    """Return whether a file's name says that it is JSON Lines."""
    return _LINE_SUFFIX.search(file.path.lower()) is not None


def is_line_delimited(file: File) -> bool | None:
    """Return whether a file has a value on each line; None if it is blank."""
    if has_line_suffix(file):
        return True
    with reading(file.name):
        lines = (text for block in blocks(file) for _, text in _numbered(file, block))
        first = list(islice(lines, 2))
    if not first:
        return None
    if len(first) == 1:
        return not first[0].lstrip().startswith("[")
    try:
        json.loads(first[0])
    except (ValueError, RecursionError):
        return False
    return True
