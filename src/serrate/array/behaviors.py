"""Behaviours: methods, properties and operators for named records."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

_behaviors: dict[str, type] = {}


def register_behavior(*names: str) -> Callable[[Class], Class]:
    """Return a class decorator that gives records of these names the class's attributes.

    The class is never instantiated. Its methods and properties get the `Array` as ``self``, however
    deeply its records are nested, and are traced like any other code. Its operators, such as
    ``__add__`` and ``__rmul__``, also answer the matching NumPy ufuncs, and ``__pow__`` answers
    ``np.square``, ``np.sqrt`` and ``np.cbrt``. To extend a base class's method, call
    ``Base.method(self)``. A later registration of a name replaces an earlier one.

    A method ``__before_assignment__(self, name)`` returns the records in which a field is about to
    be set. ``__links_fields__ = True`` lets the records' lists refer to one another: see `follow`.

    >>> @sr.register_behavior("Point")
    ... class Point:
    ...     @property
    ...     def distance(self):
    ...         return np.hypot(self.x, self.y)
    >>> points = sr.with_name(sr.Array([[{"x": 3, "y": 4}], []]), "Point")
    >>> points.distance.to_list()
    [[5.0], []]
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError('a behaviour needs a record name\nWrite @sr.register_behavior("Name").')

    def register(cls: Class) -> Class:
        _behaviors.update(dict.fromkeys(names, cls))
        return cls

    return register


def find_attribute(record_name: str | None, name: str) -> Any:
    """Return what a record name's behaviour defines under a name, unbound, or None."""
    for cls in behavior_classes(record_name):
        if name in vars(cls):
            return vars(cls)[name]
    return None


def attribute_names(record_name: str | None) -> list[str]:
    """Return the public names that a record name's behaviour defines."""
    return [name for cls in behavior_classes(record_name) for name in vars(cls) if name[0] != "_"]


def behavior_classes(record_name: str | None) -> tuple[type, ...]:
    """Return the class that is registered for a record name, if any, and its bases."""
    return _behaviors[record_name].__mro__[:-1] if record_name in _behaviors else ()
