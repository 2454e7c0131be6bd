"""dask-awkward, with its column pruning and one partition a file.

Asked to split several files into row groups, dask-awkward 2026.2 reads only the first file.
"""

import dask_awkward as dak
import hist.dask
import vector

from benchmarks.workloads import adl

vector.register_awkward()


def prepare(query, paths):
    def run():
        values = adl.QUERIES[query](dak.from_parquet(paths, split_row_groups=False))
        histogram = hist.dask.Hist.new.Reg(*adl.BINS).Double().fill(values)
        return histogram.compute(scheduler="sync").values()

    return run
