"""The names that a function's code uses, including the code of any functions inside it."""

from __future__ import annotations

import dis
import functools
import types
from collections.abc import Iterator

DYNAMIC = frozenset({"eval", "exec", "globals", "__import__", "import_module"})
"""Functions through which code can reach globals that it does not name."""


@functools.lru_cache(maxsize=1024)
def global_names(code: types.CodeType) -> tuple[str, ...]:
    """Return the globals and builtins that some code reads."""
    return _arguments_of(code, "LOAD_GLOBAL", "LOAD_NAME")


@functools.lru_cache(maxsize=1024)
def attribute_names(code: types.CodeType) -> tuple[str, ...]:
    """Return the attributes that some code reads, of whatever objects."""
    return _arguments_of(code, "LOAD_ATTR", "LOAD_METHOD")


@functools.lru_cache(maxsize=1024)
def string_constants(code: types.CodeType) -> tuple[str, ...]:
    """Return the strings in some code."""
    return tuple(
        x.argval for x in _instructions(code) if x.opname == "LOAD_CONST" and type(x.argval) is str
    )


def imported_names(code: types.CodeType) -> tuple[str, ...]:
    """Return the modules that some code imports."""
    return _arguments_of(code, "IMPORT_NAME")


def _arguments_of(code: types.CodeType, *operations: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(x.argval for x in _instructions(code) if x.opname in operations))


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)
