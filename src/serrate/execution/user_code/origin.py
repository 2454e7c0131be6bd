"""Telling a user's own code from Python's and from that of installed libraries."""

from __future__ import annotations

import enum
import importlib.util
import os
import sys
import sysconfig
import time

import numpy as np

STARTED_NS = time.time_ns()
"""When Serrate was imported. A file that changed later may differ from the code in memory."""

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


class Origin(enum.Enum):
    """Whose code something is. Serrate counts as a library, however it was installed."""

    USER = enum.auto()
    PYTHON = enum.auto()
    LIBRARY = enum.auto()


def package_of(module: str) -> str:
    """Return the name of the top-level package that a module is in."""
    return module.partition(".")[0]


def locations(package: str) -> list[str]:
    """Return a top-level package's folders, or a module's file, without importing it."""
    if package == "__main__" or not package.isidentifier():
        return []
    loaded = sys.modules.get(package)
    spec = getattr(loaded, "__spec__", None) if loaded else importlib.util.find_spec(package)
    if spec is None:
        return []
    return list(spec.submodule_search_locations or ([spec.origin] if spec.origin else []))


def origin_of_file(path: str) -> Origin:
    """Return whose file this is."""
    if not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep)):
        return Origin.LIBRARY
    is_pythons = path in ("built-in", "frozen") or path.startswith(_STANDARD_LIBRARY)
    return Origin.PYTHON if is_pythons else Origin.USER


def origin_of(module: str) -> Origin:
    """Return whose code a module is."""
    if (package := package_of(module)) == "serrate":
        return Origin.LIBRARY
    return next(map(origin_of_file, locations(package)), Origin.USER)


def is_library_ufunc(ufunc: np.ufunc) -> bool:
    """Return whether a ufunc is NumPy's or SciPy's, and so holds no user's code."""
    homes = (sys.modules.get(name) for name in ("numpy", "scipy.special"))
    return any(getattr(home, ufunc.__name__, None) is ufunc for home in homes)
