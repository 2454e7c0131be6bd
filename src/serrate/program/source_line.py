"""Finding the line of the user's code that is being traced."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

_LIBRARIES = frozenset({"serrate", "awkward", "numpy", "contextlib", "functools"})


class SourceLine(NamedTuple):
    """A line of user code. It holds its text, since a worker may not have the file."""

    file: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}    {self.text}".rstrip()


_is_library: dict[str, bool] = {}


def current_line() -> SourceLine | None:
    """Return the innermost line on the stack that is outside Serrate and its dispatchers."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        file = frame.f_code.co_filename
        library = _is_library.get(file)
        if library is None:
            module = frame.f_globals.get("__name__", "")
            library = _is_library[file] = module.partition(".")[0] in _LIBRARIES
        if not library:
            return SourceLine(file, frame.f_lineno, linecache.getline(file, frame.f_lineno).strip())
        frame = frame.f_back
    return None
