"""Finding the line of the user's code that is being traced."""

from __future__ import annotations

import itertools
import linecache
import os
import sys
from types import CodeType, FrameType
from typing import NamedTuple, TypeAlias

_LIBRARIES = frozenset({"serrate", "awkward", "numpy", "contextlib", "functools"})


class SourceLine(NamedTuple):
    """A line of user code. It holds its text, since a worker may not have the file."""

    file: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}    {self.text}".rstrip()


Lines: TypeAlias = int
"""A set of lines, with a bit for each. Every lazy value has one: the lines that it came from."""

_bits: dict[SourceLine, int] = {}
_unused_bits = itertools.count()
_is_library: dict[str, bool] = {}
_latest: tuple[CodeType, int, SourceLine] | None = None
"""The instruction that was last asked about, and its line: one call makes many nodes."""


def current_line() -> SourceLine | None:
    """Return the innermost line on the stack that is outside Serrate and its dispatchers."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        file = frame.f_code.co_filename
        try:
            library = _is_library[file]
        except KeyError:
            module = frame.f_globals.get("__name__", "")
            library = _is_library[file] = module.partition(".")[0] in _LIBRARIES
        if not library:
            return _line_of(frame)
        frame = frame.f_back
    return None


def with_current_line(lines: Lines) -> Lines:
    """Return some lines, and the user's line that is running now."""
    if (line := current_line()) is None:
        return lines
    if line not in _bits:
        _bits.setdefault(line, next(_unused_bits))
    return lines | 1 << _bits[line]


def is_among(line: SourceLine | None, lines: Lines) -> bool:
    """Return whether a set of lines holds one."""
    return line in _bits and bool(lines >> _bits[line] & 1)


def _line_of(frame: FrameType) -> SourceLine:
    global _latest
    code, latest = frame.f_code, _latest
    if latest is None or latest[0] is not code or latest[1] != frame.f_lasti:
        file, number = code.co_filename, frame.f_lineno
        line = SourceLine(file, number, linecache.getline(file, number).strip())
        latest = _latest = (code, frame.f_lasti, line)
    return latest[2]
