"""The cluster that a command starts on this machine."""

from __future__ import annotations

import logging
from typing import Any

from distributed import LocalCluster


def local_cluster(workers: int | None, **options: Any) -> LocalCluster:
    """Start single-threaded worker processes, by default one a core."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        # Even with no dashboard a scheduler serves HTTP, and warns if port 8787 is taken.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        # A worker may log a lost heartbeat as the cluster closes. A task's error is still raised.
        silence_logs=logging.CRITICAL,
        **options,
    )
