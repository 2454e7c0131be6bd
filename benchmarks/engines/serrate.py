"""Serrate, with its default settings. A run traces, reads and fills."""

import atexit
import functools
import logging

# A first run would import these, and imports are not timed.
import hist  # noqa: F401
import llvmlite.binding  # noqa: F401
import pyarrow.parquet  # noqa: F401

import serrate as sr
from benchmarks.workloads import catalogue


def prepare(workload, paths, threads=None, processes=None):
    """Runs are in the calling thread, unless a number of threads or worker processes is given."""
    if processes:
        where = {"scheduler": _client(processes)}
    elif threads:
        where = {"scheduler": "threads", "num_workers": threads}
    else:
        where = {"scheduler": "sync"}
    return lambda: catalogue.contents(*sr.compute(trace(workload, paths), **where))


def trace(workload, paths):
    """Return a workload's lazy histograms."""
    is_root = paths[0].endswith(".root")
    rows = sr.from_root(paths, schema="nanoaod") if is_root else sr.from_parquet(paths)
    return catalogue.histograms(workload, rows, sr.hist.Hist)


@functools.cache
def _client(processes):
    from distributed import Client

    # Two clusters run side by side, so neither may take the default port.
    web = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # A worker may log a lost heartbeat as the cluster closes. A task's error is raised here anyway.
    options = {"scheduler_kwargs": web, "silence_logs": logging.CRITICAL}
    client = Client(n_workers=processes, threads_per_worker=1, **options)
    atexit.register(client.close)
    return client
