"""Serrate on one step of the differential tests, in one compile mode."""

import functools

import awkward as ak
import dask
import llvmlite.binding  # noqa: F401
import numpy as np
import pyarrow.compute  # noqa: F401

import serrate as sr
from benchmarks.workloads import events

# The steps that do not take lists of numbers.
_INPUTS = {"x['x']": "x", "ak.with_field(x, x.x * 2, 'y')": "x", "x[1:] * x[:-1]": "x.x[:, 0]"}


def prepare(step, paths, mode):
    """Each path is the number of rows in the input."""
    dask.config.set({"serrate.compile": mode, "scheduler": "sync"})
    x = eval(_INPUTS.get(step, "x.x"), {"x": _rows(*paths)})
    names = {"ak": ak, "np": np, "x": x, "a": 1}

    def run():
        sr.compute(eval(step, names))
        return {}

    return run


@functools.cache
def _rows(count):
    jets = events.make(count, 0).Jet
    jets = jets[ak.num(jets) > 0]
    return sr.from_awkward(ak.zip({"x": jets.pt, "y": jets.eta}), npartitions=2)
