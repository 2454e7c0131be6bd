"""Noting which fields some code asks about, so as to know which others it cannot depend on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Seen:
    """What was learnt of records, at any depth.

    Attributes:
        asked: The names that were looked up, whether or not they were there.
        listed: The fields of the records that were listed, or used as a whole.
        types: Whether a whole type was looked at.
    """

    asked: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    types: bool = False


_seen: ContextVar[Seen | None] = ContextVar("seen", default=None)


@contextmanager
def watching() -> Iterator[Seen]:
    """Collect the notes that are made within this block."""
    seen = Seen()
    token = _seen.set(seen)
    try:
        yield seen
    finally:
        _seen.reset(token)


def note(asked: Iterable[str] = (), listed: Iterable[str] = (), types: bool = False) -> None:
    """Add to what has been `Seen`, if anyone is watching."""
    if (seen := _seen.get()) is not None:
        seen.asked.update(asked)
        seen.listed.update(listed)
        seen.types |= types
