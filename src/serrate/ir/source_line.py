"""Finding the line of the user's code that is being traced.

A lazy array fails long after the line that was at fault has run. So each node remembers its line,
which errors and ``sr.explain`` then show.
"""

from __future__ import annotations

import functools
import itertools
import linecache
import os
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import NamedTuple, ParamSpec, TypeAlias, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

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
_at_instruction: dict[tuple[int, int], tuple[SourceLine, CodeType]] = {}
"""Lines by the id of their code, which is kept alive, and the place in it."""
_MOST_INSTRUCTIONS = 16_384


class _Running(threading.local):
    """The user's line that called the operation that this thread is in, if it is in one."""

    line: SourceLine | None = None


_running = _Running()


def current_line() -> SourceLine | None:
    """Return the innermost line on the stack that is outside Serrate and its dispatchers."""
    return _running.line or _find_line()


def at_one_line(operation: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make an operation look for the user's line once, and not for each node that it makes."""

    @functools.wraps(operation)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        outer, _running.line = _running.line, _find_line()
        try:
            return operation(*args, **kwargs)
        finally:
            _running.line = outer

    return wrapper


def _find_line() -> SourceLine | None:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        code = frame.f_code
        try:
            library = _is_library[code.co_filename]
        except KeyError:
            module = frame.f_globals.get("__name__", "")
            library = _is_library[code.co_filename] = module.partition(".")[0] in _LIBRARIES
        if not library:
            if (known := _at_instruction.get(place := (id(code), frame.f_lasti))) is None:
                if len(_at_instruction) >= _MOST_INSTRUCTIONS:
                    _at_instruction.clear()
                file, number = code.co_filename, frame.f_lineno
                line = _line(file, number, linecache.getline(file, number))
                known = _at_instruction[place] = line, code
            return known[0]
        frame = frame.f_back
    return None


@functools.lru_cache(maxsize=4096)
def _line(file: str, number: int, text: str) -> SourceLine:
    return SourceLine(file, number, text.strip())


def with_current_line(lines: Lines) -> Lines:
    """Return some lines, and the user's line that is running now."""
    if (line := _running.line or _find_line()) is None:
        return lines
    if (bit := _bits.get(line)) is None:
        bit = _bits.setdefault(line, next(_unused_bits))
    return lines | 1 << bit


def is_among(line: SourceLine | None, lines: Lines) -> bool:
    """Return whether a set of lines holds one."""
    return line in _bits and bool(lines >> _bits[line] & 1)
