"""Eager Awkward, vector and hist, a row group at a time.

It reads every column, so it is a fair peer only for code that mentions them all, as ttbar does.
"""

import collections

import awkward as ak
import hist
import pyarrow.parquet as pq
import vector

from benchmarks.workloads import catalogue

vector.register_awkward()


def prepare(workload, paths):
    def run():
        totals = collections.defaultdict(float)
        for path in paths:
            for group in range(pq.read_metadata(path).num_row_groups):
                rows = ak.from_parquet(path, row_groups=[group])
                filled = catalogue.histograms(workload, rows, hist.Hist)
                for name, bins in catalogue.contents(filled).items():
                    totals[name] += bins
        return totals

    return run
