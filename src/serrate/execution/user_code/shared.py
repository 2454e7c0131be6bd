"""Noticing that one object was changed to give several lazy calls different values.

Objects other than arrays are not copied when a function is captured. So both of these calls would
use the last value, and a systematic variation would silently vanish:

    for shift in (0.98, 1.02):
        config["shift"] = shift
        varied.append(sr.map_items(lambda v: v * config["shift"], x, dtype=float))

A capture therefore notes the keys and attributes that its code names. If a later capture finds
another value in one, the earlier function refuses to run with it.
"""

from __future__ import annotations

import inspect
import types
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from serrate.execution.user_code.bytecode import attribute_names, string_constants

_SCALAR = (type(None), int, float, complex, str, np.generic)


@dataclass(eq=False)
class Setting:
    """A key of a dict, or an attribute of an object, and its value when it was captured."""

    table: dict[str, Any]
    name: str
    value: Any
    is_overtaken: bool = False

    def has_changed(self) -> bool:
        """Return whether it has another value now."""
        now = self.table.get(self.name, self.value)
        if isinstance(now, _SCALAR) and isinstance(self.value, _SCALAR):
            return repr(now) != repr(self.value)
        # None often stands for something that is yet to be loaded.
        return self.value is not None and now is not self.value


_latest: weakref.WeakValueDictionary[tuple[int, str], Setting] = weakref.WeakValueDictionary()


def note_settings(objects: Iterable[Any], codes: Iterable[types.CodeType]) -> list[Setting]:
    """Return what some code may read of some objects, and mark earlier values as overtaken."""
    names = {name for code in codes for name in (*attribute_names(code), *string_constants(code))}
    settings = []
    for table in _tables(objects):
        for name in filter(table.__contains__, names):
            if not isinstance(table[name], (*_SCALAR, np.ndarray)):
                continue
            setting = _latest.get((id(table), name))
            if setting is not None and setting.has_changed():
                setting.is_overtaken, setting = True, None
            setting = _latest[id(table), name] = setting or Setting(table, name, table[name])
            settings.append(setting)
    return settings


def forget_settings() -> None:
    """Start afresh, since a function that runs may change its own objects, such as a counter."""
    _latest.clear()


def objection_to(settings: Sequence[Setting]) -> str | None:
    """Return why a function cannot run as it would have when it was captured, if it cannot."""
    for setting in settings:
        if setting.is_overtaken and setting.has_changed():
            return (
                f"a function reads {setting.name!r} from an object in which it was changed for a "
                f"later call, and is no longer {setting.value!r:.60}\n"
                "Pass the value as a keyword argument, or give each call an object of its own."
            )
    return None


def _tables(objects: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for each in objects:
        if isinstance(each, dict):
            yield each
        elif not isinstance(each, type) and inspect.getattr_static(each, "__dict__", None):
            yield vars(each)
