"""How a form's nodes and buffers are named and encoded, for writing and for reading."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

Namer: TypeAlias = str | Callable[..., str]
"""A format string, or a function of the same keywords."""

NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"


def name_with(namer: Namer, argument: str, **keywords: Any) -> str:
    """Return the name of a node or a buffer. ``argument`` is what the user calls the namer."""
    if callable(namer):
        return namer(**keywords)
    if not isinstance(namer, str):
        raise TypeError(
            f"{argument} cannot be {type(namer).__name__}\nPass a format string or a function."
        )
    fields = {name: value for name, value in keywords.items() if name not in ("form", "layout")}
    try:
        return namer.format(**fields)
    except (LookupError, ValueError) as error:
        allowed = " and ".join(f"{{{name}}}" for name in fields)
        raise ValueError(f"cannot fill in {argument}={namer!r}\nUse only {allowed}.") from error


def require_byteorder(byteorder: str) -> None:
    """Refuse anything but the two byte orders."""
    if byteorder not in ("<", ">"):
        raise ValueError(f'byteorder cannot be {byteorder!r}\nPass "<" or ">".')
