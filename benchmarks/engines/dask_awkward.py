"""dask-awkward, with its column pruning and one partition a row group, as Serrate has."""

import dask_awkward as dak
import hist.dask
import vector

from benchmarks.workloads import adl

vector.register_awkward()


def prepare(query, paths):
    def run():
        values = adl.QUERIES[query](dak.from_parquet(paths, split_row_groups=True))
        histogram = hist.dask.Hist.new.Reg(*adl.BINS).Double().fill(values)
        return histogram.compute(scheduler="sync").values()

    return run
