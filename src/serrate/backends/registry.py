"""Finding a backend by its name."""

from __future__ import annotations

import importlib.metadata
import pkgutil
from collections.abc import Callable
from typing import TypeAlias

from serrate.backends.base import Backend

ENTRY_POINT_GROUP = "serrate.backends"

BackendFactory: TypeAlias = Callable[[], Backend]


class BackendUnavailableError(RuntimeError):
    """A backend exists, but cannot run in this process."""


def _imported_on_use(path: str) -> BackendFactory:
    def make() -> Backend:
        try:
            factory: BackendFactory = pkgutil.resolve_name(path)
        except (ImportError, AttributeError) as error:
            raise BackendUnavailableError(
                f"the backend {path} cannot be loaded: {error}\n"
                "Install its package again, with what that package requires."
            ) from error
        return factory()

    return make


_factories: dict[str, BackendFactory] = {
    "numpy": _imported_on_use("serrate.backends.cpu.backend:NumpyBackend"),
    "cupy": _imported_on_use("serrate.backends.cuda.backend:CupyBackend"),
    "jax": _imported_on_use("serrate.backends.jax.backend:JaxBackend"),
    "typetracer": _imported_on_use("serrate.backends.tracer:TypeTracerBackend"),
}
_backends: dict[str, Backend] = {}


def register_backend(name: str, factory: BackendFactory) -> None:
    """Add a backend to this process. ``factory`` is called, without arguments, on first use.

    To reach every worker, declare an entry point in the group ``serrate.backends`` instead.
    """
    if not isinstance(name, str) or not callable(factory):
        raise TypeError(
            f"cannot register {factory!r} as the backend {name!r}\n"
            "Pass a name and a subclass of Backend."
        )
    is_taken = name == "auto" or (name in _backends and name not in _factories)
    if is_taken or _factories.setdefault(name, factory) is not factory:
        raise ValueError(f"the backend name {name!r} is taken\nChoose another name.")


def backend_names() -> list[str]:
    """Return the names of all backends known to this process, whether or not they can run."""
    declared = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP).names
    return sorted({*_factories, *declared})


def backend_named(name: str) -> Backend:
    """Return this process's one instance of a backend, whether or not it can run."""
    if not isinstance(name, str):
        raise TypeError(
            f'a backend is chosen by name, not by {type(name).__name__}\nPass one such as "numpy".'
        )
    if name not in _backends:
        # No lock, which a fork could leave held: of two threads' instances, both get the first.
        _backends.setdefault(name, _make(name))
    return _backends[name]


def usable_backend(name: str) -> Backend:
    """Return a backend that can run, or raise `BackendUnavailableError` with the remedy."""
    backend = backend_named(name)
    if (problem := backend.problem()) is not None:
        raise BackendUnavailableError(f"the {name} backend cannot run: {problem}")
    return backend


def backend_for_data(name: str) -> Backend:
    """Return a backend that can hold arrays here, by its own name or by Awkward's."""
    return usable_backend({"cpu": "numpy", "cuda": "cupy"}.get(name, name))


def _make(name: str) -> Backend:
    backend = (_factories.get(name) or _declared(name))()
    if not isinstance(backend, Backend) or backend.name != name:
        raise TypeError(
            f"what is registered as the backend {name!r} gave {backend!r}\n"
            f"Register a subclass of sr.backends.Backend that has name = {name!r}."
        )
    return backend


def _declared(name: str) -> BackendFactory:
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name=name):
        return _imported_on_use(f"{entry.module}:{entry.attr}")
    known = ", ".join(map(repr, backend_names()))
    raise ValueError(f"there is no backend {name!r}\nUse one of: {known}.")
