"""Serrate, with its default settings. A run traces, reads and fills."""

import atexit
import functools

# A first run would import these, and imports are not timed.
import hist  # noqa: F401
import llvmlite.binding  # noqa: F401
import pyarrow.parquet  # noqa: F401

import serrate as sr
from benchmarks.workloads import catalogue


def prepare(workload, paths, threads=None, processes=None, events=None):
    """Runs are in the calling thread, unless a number of threads or worker processes is given."""
    if processes:
        where = {"scheduler": _client(processes)}
    elif threads:
        where = {"scheduler": "threads", "num_workers": threads}
    else:
        where = {"scheduler": "sync"}
    return lambda: catalogue.contents(*sr.compute(trace(workload, paths, events), **where))


def trace(workload, paths, events=None):
    """Return a workload's lazy histograms, for all events or for a range of their numbers."""
    is_root = paths[0].endswith(".root")
    rows = sr.from_root(paths, schema="nanoaod") if is_root else sr.from_parquet(paths)
    if events:
        rows = rows[(rows.event >= events[0]) & (rows.event < events[1])]
    return catalogue.histograms(workload, rows, sr.hist.Hist)


@functools.cache
def _client(processes):
    from distributed import Client

    from serrate.cli._cluster import local_cluster

    cluster = local_cluster(processes)
    atexit.register(cluster.close)
    client = Client(cluster)
    atexit.register(client.close)
    return client
