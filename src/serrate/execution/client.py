"""Finding the dask client that a computation will run on."""

from __future__ import annotations

import sys
from typing import Any

import dask.base


def cluster_client(scheduler: Any) -> Any:
    """Return the client that dask would compute with, or None for a scheduler in this process."""
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    client = getattr(dask.base.get_scheduler(scheduler=scheduler), "__self__", None)
    return client if isinstance(client, Client) else None
