"""Behaviours that were written for Awkward, such as a user's own mixin classes.

An array carries the ``behavior=`` that it was given. If it has values, a method, a property or an
operator that only such a behaviour defines is run by Awkward.
"""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

from serrate.array import dispatch
from serrate.array.attrs import EXTRA
from serrate.array.behaviors import attribute_names, find_attribute
from serrate.array.operands import HoldsLayout

Result = TypeVar("Result")

_KEY = "@serrate.behavior"
_WITH_TWINS = ("coffea", "vector")
"""The libraries whose behaviours Serrate has its own of, by the same names."""
_OF_EVERY_ARRAY = frozenset({"behavior", "layout", "typestr"})


def carry(result: Result, behavior: object) -> Result:
    """Give an array a behaviour, which whatever is made from it inherits."""
    if isinstance(result, HoldsLayout) and isinstance(behavior, Mapping):
        object.__setattr__(result, "_attrs", {**(result._attrs or {}), _KEY: behavior})
    return result


def carried_by(array: object) -> Mapping[Any, Any] | None:
    """Return the behaviour that an array carries, if any."""
    return (array._attrs or {}).get(_KEY) if isinstance(array, HoldsLayout) else None


def has_attribute(array: HoldsLayout, name: str, has_twin: bool) -> bool:
    """Return whether an attribute is for Awkward to give. A user's own comes before a twin."""
    if name in _OF_EVERY_ARRAY:
        return not has_twin and "awkward" in sys.modules
    owner = next((cls for cls in _classes(array) if name in vars(cls)), None)
    return owner is not None and (_is_users(owner) or not (has_twin or name.startswith("_")))


def hides_field(array: HoldsLayout, name: str) -> bool:
    """Return whether a property comes before the field of its name, as it does in Awkward.

    That holds for what is made from the events of coffea's schemas, such as ``isTight`` or ``mt``.
    A twin reads its own fields as attributes, so it holds only for ``array.name`` outside Serrate.
    """
    if not (array._attrs and _KEY in array._attrs and EXTRA in array._attrs):
        return False
    owner = next((cls for cls in _classes(array) if name in vars(cls)), None)
    if owner is None or not isinstance(vars(owner)[name], property):
        return False
    is_defined = _is_users(owner) or bool(find_attribute(array._layout.type.record_name, name))
    return is_defined and not sys._getframe(2).f_globals.get("__name__", "").startswith("serrate.")


def attribute(array: HoldsLayout, name: str) -> Any:
    """Return an attribute that `has_attribute` has found."""
    if name == "behavior":
        return carried_by(array)
    what = f"Awkward's .{name}"
    defined = next((vars(cls)[name] for cls in _classes(array) if name in vars(cls)), None)
    if not inspect.isfunction(defined):
        return dispatch.fall_back(what, operator.attrgetter(name), (array,), {})

    def method(theirs: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(theirs, name)(*args, **kwargs)

    return lambda *args, **kwargs: dispatch.fall_back(what, method, (array, *args), kwargs)


def has_operators(array: object) -> bool:
    """Return whether it is for Awkward to apply a ufunc to an array's records."""
    if not isinstance(array, HoldsLayout) or (name := array._layout.type.record_name) is None:
        return False
    if attribute_names(name):
        return any(map(_is_users, _classes(array)))
    return any(type(key) is tuple and name in key for each in _behaviors(array) for key in each)


def _behaviors(array: HoldsLayout) -> list[Mapping[Any, Any]]:
    return list(
        filter(None, [carried_by(array), getattr(sys.modules.get("awkward"), "behavior", 0)])
    )


def _classes(array: HoldsLayout) -> tuple[type, ...]:
    key = "*", array._layout.type.record_name
    found = next((each[key] for each in _behaviors(array) if key in each), None)
    return () if found is None else tuple(x for x in found.__mro__ if not _is_base(x))


def _is_base(cls: type) -> bool:
    package = cls.__module__.partition(".")[0]
    return package == "awkward" or package in sys.stdlib_module_names


def _is_users(cls: type) -> bool:
    return cls.__module__.partition(".")[0] not in _WITH_TWINS
