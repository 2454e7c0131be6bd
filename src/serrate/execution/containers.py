"""Finding the lazy objects in containers, and putting results in their places.

`dask.base.unpack_collections` does the same, but builds a graph for each object and hashes it.
"""

from __future__ import annotations

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

Repack: TypeAlias = Callable[[Sequence[Any]], Any]
"""Given a result for each lazy object that was found, rebuilds the containers around them."""


def find(
    objects: Sequence[Any], is_lazy: Callable[[Any], bool], traverse: bool = True
) -> tuple[list[Any], Repack]:
    """Return the distinct lazy objects in ``objects``, and a function to replace them by results.

    With ``traverse``, look into the containers that dask does: lists, tuples, sets, dicts,
    iterators (which become lists), named tuples and dataclasses.
    """
    found: list[Any] = []
    positions: dict[int, int] = {}

    def visit(value: Any) -> Repack:
        if is_lazy(value):
            position = positions.setdefault(id(value), len(found))
            if position == len(found):
                found.append(value)
            return lambda results: results[position]
        opened = _opened(value) if traverse else None
        return (lambda _: value) if opened is None else holding(*opened)

    def holding(make: Callable[[list[Any]], Any], items: Sequence[Any]) -> Repack:
        parts = [visit(item) for item in items]
        return lambda results: make([part(results) for part in parts])

    return found, holding(tuple, objects)


def _opened(value: Any) -> tuple[Callable[[list[Any]], Any], list[Any]] | None:
    """Return how to make a container like this one from a list of items, and its own items."""
    cls = list if isinstance(value, Iterator) else type(value)
    if cls in (list, tuple, set):
        return cls, list(value)
    if cls in (dict, OrderedDict):
        return cls, list(value.items())
    if isinstance(value, tuple) and hasattr(cls, "_fields"):
        return lambda items: cls(*items), list(value)
    if dataclasses.is_dataclass(cls):
        held = [getattr(value, field.name) for field in dataclasses.fields(cls)]
        return lambda items: _dataclass_of(cls, items), held
    return None


def _dataclass_of(cls: Any, items: Sequence[Any]) -> Any:
    fields = list(zip(dataclasses.fields(cls), items, strict=True))
    made = cls(
        *[item for field, item in fields if field.init and not field.kw_only],
        **{field.name: item for field, item in fields if field.init and field.kw_only},
    )
    for field, item in fields:
        if not field.init:
            object.__setattr__(made, field.name, item)
    return made
