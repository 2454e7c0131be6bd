"""What the functions of a stage hold that leads outside the program."""

from __future__ import annotations

import pickle
import sys
import types
from dataclasses import dataclass, field
from typing import Any

from serrate.execution.user_code.origin import Origin, origin_of


@dataclass
class Reach:
    """What was met while hashing the users' functions of a stage.

    Attributes:
        has_functions: Whether the stage calls any.
        strings: Their constants and captured values that could name a file or a variable.
        packages: The installed packages that they use.
        caches: The user's functions that `functools.cache` or `functools.lru_cache` wraps.
        named: The modules and classes that they use. Only the client has these.
        imported: The digests of those that a worker imports for itself, by their `import_name`.
    """

    has_functions: bool = False
    strings: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    caches: set[Any] = field(default_factory=set)
    named: set[Any] = field(default_factory=set)
    imported: dict[tuple[str, str], bytes] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        caches = set(filter(_has_a_name, self.caches))
        return Reach, (
            self.has_functions,
            self.strings,
            self.packages,
            caches,
            set(),
            self.imported,
        )


def import_name(value: Any) -> tuple[str, str] | None:
    """Return the module and the name in it, if any, of a module or a class of the user's."""
    is_module = isinstance(value, types.ModuleType)
    name = (value.__name__, "") if is_module else (value.__module__, value.__qualname__)
    is_users = name[0] != "__main__" and origin_of(name[0]) is Origin.USER
    return name if is_users and imported(name) is value else None


def imported(name: tuple[str, str]) -> Any:
    """Return what this process has under an `import_name`, or None."""
    found = sys.modules.get(name[0])
    for part in filter(None, name[1].split(".")):
        found = getattr(found, part, None)
    return found


def _has_a_name(cache: Any) -> bool:
    """Return whether a worker can find its own copy of a cache."""
    try:
        pickle.dumps(cache)
    except (pickle.PicklingError, AttributeError):
        return False
    return bool(cache.__module__ != "__main__")
