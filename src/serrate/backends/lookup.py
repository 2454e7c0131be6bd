"""Finding the backend that an object belongs to. Only its type decides, never its attributes."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from serrate.backends.base import Backend
from serrate.backends.nplike import NumpyLike
from serrate.backends.registry import backend_named

Finder: TypeAlias = Callable[[Any], Backend]
"""Returns the backend of an object of one type."""
Lookup: TypeAlias = Callable[[type], Finder | None]
"""Returns the finder for a type, or None if the type is not its own."""

_Lookup = TypeVar("_Lookup", bound=Lookup)

_lookups: list[Lookup] = []
_finders: dict[type, Finder | None] = {}


def register_lookup(lookup: _Lookup) -> _Lookup:
    """Teach Serrate which backend owns the objects of some types. This is a decorator.

    ``lookup`` is asked once about each type. It returns None, or a function from an object of that
    type to its backend. Later registrations are asked first.
    """
    if not callable(lookup):
        raise TypeError(f"cannot register {lookup!r} as a lookup\nPass a function of a type.")
    _lookups.insert(0, lookup)
    _finders.clear()
    return lookup


def backend_of(value: object) -> Backend | None:
    """Return the backend that an object belongs to, or None if its type has no owner."""
    cls = type(value)
    try:
        finder = _finders[cls]
    except KeyError:
        finder = _finders[cls] = next(filter(None, (lookup(cls) for lookup in _lookups)), None)
    return None if finder is None else finder(value)


@register_lookup
def _nplikes(cls: type) -> Finder | None:
    return _always(cls.name) if issubclass(cls, NumpyLike) else None


def _library_arrays(library: str, class_names: tuple[str, ...], cls: type) -> Finder | None:
    try:
        classes = tuple(operator.attrgetter(name)(sys.modules[library]) for name in class_names)
    except (KeyError, AttributeError):
        # A library that is not loaded, or that another thread is still loading, has no arrays.
        return None
    return _always(library) if issubclass(cls, classes) else None


def _always(name: str) -> Finder:
    backend = backend_named(name)
    return lambda value: backend


register_lookup(functools.partial(_library_arrays, "jax", ("Array", "core.Tracer")))
register_lookup(functools.partial(_library_arrays, "cupy", ("ndarray",)))
register_lookup(functools.partial(_library_arrays, "numpy", ("ndarray", "generic")))
