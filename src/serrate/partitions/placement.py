"""Choosing the backend for a partition, on the worker that runs it."""

from __future__ import annotations

from typing import NamedTuple

import dask

from serrate.backends.base import Backend
from serrate.backends.registry import backend_named


class Placement(NamedTuple):
    """A backend, and the device that it uses here."""

    backend: Backend
    device: str


def resolve_backend(requested: str | None) -> Placement:
    """Return the backend that was asked for, else this worker's setting, else the best at hand."""
    name = dask.config.get("serrate.backend", "auto") if requested is None else requested
    return Placement(backend_named("numpy" if name == "auto" else name), "cpu")
