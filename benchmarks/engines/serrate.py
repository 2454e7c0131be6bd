"""Serrate, with its default settings. A run traces, reads and fills."""

import serrate as sr
from benchmarks.workloads import adl


def prepare(query, paths):
    def read():
        if paths[0].endswith(".root"):
            return sr.from_root(paths, schema="nanoaod")
        return sr.from_parquet(paths)

    def run():
        values = adl.QUERIES[query](read())
        histogram = sr.hist.Hist.new.Reg(*adl.BINS).Double().fill(values)
        return histogram.compute(scheduler="sync").values()

    return run
