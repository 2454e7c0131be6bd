"""Rows of which only the type is known."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import NoReturn

from serrate.execution.source import Source
from serrate.layouts.buffers import BufferKey
from serrate.layouts.types import Type


class DatalessSource(Source):
    """Any number of rows of a type. It can be traced and explained, but never read."""

    npartitions = 1

    def __init__(self, type: Type) -> None:
        self.type, self.token = type, uuid.uuid4().hex

    def reader(self, keys: Sequence[BufferKey]) -> NoReturn:
        _refuse()

    def partitions(self, keys: Sequence[BufferKey]) -> NoReturn:
        _refuse()

    def describe(self) -> str:
        return "a typetracer, with no data"


def _refuse() -> NoReturn:
    raise TypeError(
        "cannot compute an array that comes from a typetracer: it has a type, but no data\n"
        "Use its .type or sr.necessary_columns, or run the same code on an array that has data."
    )
