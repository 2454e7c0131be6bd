"""Refusing workers that have another Serrate than the client's."""

from __future__ import annotations

import sys

from serrate.partitions.worker import worker_name


def installed() -> str:
    """Return the version in this process."""
    return str(sys.modules["serrate"].__version__)


def require_version(wanted: str) -> None:
    """Raise unless this worker has a version."""
    if installed() != wanted:
        raise mismatch(f"worker {worker_name()}", installed(), wanted)


def mismatch(who: str, found: str | None, wanted: str) -> RuntimeError:
    """Return the error for a process that has another version, or none."""
    has = "no Serrate" if found is None else f"Serrate {found}"
    return RuntimeError(
        f"{who} has {has}, but the client has {wanted}\n"
        "Install the same version on the client, the scheduler and every worker."
    )
