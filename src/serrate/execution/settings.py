"""The client's settings, which travel with the graph because workers have their own dask config."""

from __future__ import annotations

import operator
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import dask
from dask.utils import parse_bytes

from serrate.backends.base import DeviceBackend
from serrate.backends.registry import backend_named
from serrate.execution.client import cluster_client

_COMPILE_MODES = ("auto", "always", "never")


@dataclass(frozen=True)
class Settings:
    """How to run a plan. Where a field is None, each worker decides.

    Attributes:
        device: The GPU that was current in the caller's thread, if not the first.
        enough_rows: For `head`, whose one sum counts rows: the total at which a task stops reading.
        progress_topic: Where tasks say that they have ended, if a progress bar is showing.
        on_cluster: Whether the tasks are known to go to a distributed scheduler.
        skips_rows: Whether readers may skip the rows that a stage's cuts reject.
    """

    backend: str | None = None
    compile: str = "auto"
    memory_limit: int | None = None
    report: bool = False
    device: int | None = None
    progress_topic: str | None = None
    enough_rows: int | None = None
    on_cluster: bool = False
    skips_rows: bool = True

    @classmethod
    def capture(cls, backend: str | None = None, report: bool = False) -> Settings:
        """Return the settings in force here and now."""
        if backend is not None and not isinstance(backend, str):
            raise TypeError(
                f"backend must be a name, not {type(backend).__name__}\n"
                'Pass one such as "numpy", or leave it out.'
            )
        mode = dask.config.get("serrate.compile", "auto")
        if mode not in _COMPILE_MODES:
            raise ValueError(
                f'serrate.compile cannot be {mode!r}\nSet it to "auto", "always" or "never".'
            )
        if (skips := dask.config.get("serrate.skip-rows", True)) not in (True, False):
            raise ValueError(f"serrate.skip-rows cannot be {skips!r}\nSet it to True or False.")
        limit = configured_memory_limit()
        return cls(backend, mode, limit, report, _chosen_device(), skips_rows=skips)

    def with_scheduler(self, dask_options: Mapping[str, Any]) -> Settings:
        """Return the settings for tasks that will be given to dask with some options."""
        return replace(self, on_cluster=cluster_client(dask_options.get("scheduler")) is not None)


def _chosen_device() -> int | None:
    # Until the user has imported CuPy, they cannot have chosen one.
    gpu = backend_named("cupy") if "cupy" in sys.modules else None
    return gpu.chosen_device() if isinstance(gpu, DeviceBackend) else None


def configured_memory_limit() -> int | None:
    """Return this process's ``serrate.memory-limit`` in bytes, if it has one."""
    setting = dask.config.get("serrate.memory-limit", None)
    if setting is None:
        return None
    try:
        limit = parse_bytes(setting)
    except (AttributeError, OverflowError, ValueError):
        limit = 0
    if limit <= 0:
        raise ValueError(
            f"serrate.memory-limit cannot be {setting!r}\n"
            'Set it to a positive number of bytes, or to a size such as "2 GiB".'
        )
    return min(limit, 2**62)


def at_least(least: int, name: str, value: Any) -> int:
    """Return an argument that counts something, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} cannot be {value!r}\nPass an integer, {least} or more.")
    return operator.index(value)
