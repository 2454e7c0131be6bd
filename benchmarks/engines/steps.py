"""Serrate on one step of the differential tests, in one compile mode."""

import functools

import awkward as ak
import dask
import llvmlite.binding  # noqa: F401
import numpy as np
import pyarrow.compute  # noqa: F401

import serrate as sr
from benchmarks.workloads import events


def prepare(step, paths, mode):
    """Each path is the number of rows in the input."""
    dask.config.set({"serrate.compile": mode, "scheduler": "sync"})
    rows = _rows(*paths)
    names = {"ak": ak, "np": np, "x": rows if "x.x" in step or "x['x']" in step else rows.x, "a": 1}

    def run():
        sr.compute(eval(step, names))
        return {}

    return run


@functools.cache
def _rows(count):
    jets = events.make(count, 0).Jet
    jets = jets[ak.num(jets) > 0]
    return sr.from_awkward(ak.zip({"x": jets.pt, "y": jets.eta}), npartitions=2)
