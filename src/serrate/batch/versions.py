"""Refusing workers that have another Serrate than the client's."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from serrate.execution.client import cluster_client
from serrate.execution.worker.resources import worker_name


def installed() -> str:
    """Return the version in this process."""
    return str(sys.modules["serrate"].__version__)


def require_version(wanted: str) -> None:
    """Raise unless this worker has the ``wanted`` version."""
    if installed() != wanted:
        raise _mismatch(f"worker {worker_name()}", installed(), wanted)


def require_on_cluster(scheduler: Any) -> None:
    """Raise unless the scheduler and the workers have the client's version.

    This asks before they have to unpickle any task. Workers that join later call `require_version`.
    """
    if (client := cluster_client(scheduler)) is None:
        return

    # A nested function is pickled whole, so it runs where Serrate is missing. dask's own report of
    # versions reads package metadata, which a copy on PYTHONPATH lacks.
    def version() -> str | None:
        try:
            return str(importlib.import_module("serrate").__version__)
        except ImportError:
            return None

    workers = {f"worker {address}": found for address, found in client.run(version).items()}
    for who, found in {"the scheduler": client.run_on_scheduler(version), **workers}.items():
        if found != installed():
            raise _mismatch(who, found, installed())


def _mismatch(who: str, found: str | None, wanted: str) -> RuntimeError:
    """Return the error for a process that has another version, or none."""
    has = "no Serrate" if found is None else f"Serrate {found}"
    return RuntimeError(
        f"{who} has {has}, but the client has {wanted}\n"
        "Install the same version on the client, the scheduler and every worker."
    )
