"""Choosing the backend for a partition, on the worker that runs it."""

from __future__ import annotations

from typing import NamedTuple

import dask

from serrate.backends.base import Backend
from serrate.backends.registry import BackendUnavailableError, backend_named, usable_backend
from serrate.partitions.worker import worker_name

_warned: dict[str, object] = {}


class Placement(NamedTuple):
    """A backend, the device that it uses here, and why it was chosen, in one line."""

    backend: Backend
    device: str
    reason: str


def resolve_backend(requested: str | None) -> Placement:
    """Return the backend that was asked for, else this worker's setting, else the best at hand.

    Raises:
        ValueError: If there is no backend of the name that was given.
        BackendUnavailableError: If it cannot run here. Nothing else is tried in its place.
    """
    name, reason = requested, "the backend= argument"
    if name is None:
        name, reason = dask.config.get("serrate.backend", None), "the setting serrate.backend"
    if name is None or name == "auto":
        return _automatic()
    try:
        backend = usable_backend(str(name))
    except (BackendUnavailableError, ValueError) as error:
        cause, *rest = str(error).split("\n")
        lines = [cause, f"  on worker {worker_name()}, chosen by {reason}", *rest]
        kind = ValueError if isinstance(error, ValueError) else BackendUnavailableError
        raise kind("\n".join(lines)) from error.__cause__
    return Placement(backend, backend.device(), reason)


def _automatic() -> Placement:
    backend, reason = _gpu_or_host()
    return Placement(backend, backend.device(), f"auto: {reason}")


def _gpu_or_host() -> tuple[Backend, str]:
    host = backend_named("numpy")
    try:
        gpu = backend_named("cupy")
    except BackendUnavailableError as error:
        return host, " ".join(str(error).splitlines())
    if (problem := gpu.problem()) is None:
        return gpu, "there is a usable GPU"
    if not gpu.hardware_present():
        return host, "there is no GPU"
    _warn_once(problem)
    return host, f"there is a GPU, but it cannot be used: {'. '.join(problem.splitlines())}"


def _warn_once(problem: str) -> None:
    # Of several threads, the one whose token is stored warns.
    token = object()
    if _warned.setdefault(problem, token) is token:
        # On a worker, this reaches the clients too.
        from distributed import warn

        message = f"worker {worker_name()} has a GPU, but will use NumPy: {problem}"
        warn(message, RuntimeWarning)
