"""Finding a backend by name."""

from __future__ import annotations

from serrate.backends.base import Backend
from serrate.backends.numpy import NumpyBackend

_backends: dict[str, Backend] = {"numpy": NumpyBackend()}


def backend_named(name: str) -> Backend:
    """Return the backend registered under a name."""
    if name not in _backends:
        known = ", ".join(map(repr, sorted(_backends)))
        raise ValueError(f"there is no backend {name!r}\nUse one of: {known}.")
    return _backends[name]
