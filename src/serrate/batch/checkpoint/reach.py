"""What the functions of a stage hold that leads outside the program."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Reach:
    """What was met while hashing the users' functions of a stage.

    Attributes:
        has_functions: Whether the stage calls any.
        strings: Their constants and captured values that could name a file or a variable.
        packages: The installed packages that they use.
        caches: The user's functions that `functools.cache` or `functools.lru_cache` wraps.
    """

    has_functions: bool = False
    strings: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    caches: set[Any] = field(default_factory=set)

    def __reduce__(self) -> tuple[Any, ...]:
        caches = set(filter(_has_a_name, self.caches))
        return Reach, (self.has_functions, self.strings, self.packages, caches)


def _has_a_name(cache: Any) -> bool:
    """Return whether a worker can find its own copy of a cache."""
    try:
        pickle.dumps(cache)
    except (pickle.PicklingError, AttributeError):
        return False
    return bool(cache.__module__ != "__main__")
