"""dask-awkward, with its column pruning and one partition a file.

Asked to split several files into row groups, dask-awkward 2026.2 reads only the first file.
"""

import dask
import dask_awkward as dak
import hist.dask
import pyarrow.parquet  # noqa: F401 (a first run would import it, and imports are not timed)
import vector

from benchmarks.workloads import catalogue

vector.register_awkward()


def prepare(workload, paths):
    def run():
        rows = dak.from_parquet(paths, split_row_groups=False)
        lazy = catalogue.histograms(workload, rows, hist.dask.Hist)
        return catalogue.contents(*dask.compute(lazy, scheduler="sync"))

    return run
