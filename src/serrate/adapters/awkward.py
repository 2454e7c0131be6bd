"""Awkward: making ``isinstance(x, ak.Array)`` true of Serrate's arrays.

Analyses use that test to tell arrays from numbers and from dask's collections, and would silently
take the wrong branch. Awkward and Serrate themselves must still tell the two kinds apart.
"""

from __future__ import annotations

import abc
import contextlib
import sys
from types import ModuleType

from serrate.adapters.patching import changes
from serrate.array.array import Array


class _AlsoSerrates(abc.ABCMeta):
    def __instancecheck__(cls, value: object) -> bool:
        if cls.__module__ == "awkward.highlevel" and isinstance(value, Array):
            asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            return not value._is_item and asker not in ("awkward", "serrate")
        return super().__instancecheck__(value)


@changes("awkward.highlevel")
def _widen_isinstance(module: ModuleType, undo: contextlib.ExitStack) -> None:
    if type(module.Array) is abc.ABCMeta:
        module.Array.__class__ = _AlsoSerrates
        undo.callback(setattr, module.Array, "__class__", abc.ABCMeta)
