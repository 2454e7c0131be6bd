"""The registry of backends, and what another package needs in order to add one."""

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.cpu.backend import NumpyBackend
from serrate.backends.lookup import backend_of, register_lookup
from serrate.backends.registry import (
    BackendUnavailableError,
    backend_named,
    backend_names,
    register_backend,
)

__all__ = [
    "Backend",
    "BackendUnavailableError",
    "NumpyBackend",
    "Run",
    "RunOptions",
    "backend_named",
    "backend_names",
    "backend_of",
    "register_backend",
    "register_lookup",
]
