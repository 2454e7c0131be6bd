"""Comparing a processor in Serrate with the same one in coffea's own Runner."""

import warnings
from collections.abc import Mapping

import awkward as ak
import hist
import numpy as np
from coffea import processor
from coffea.nanoevents import NanoAODSchema

import serrate as sr

CHUNK = 150


class Processor(processor.ProcessorABC):
    def __init__(self, function):
        self.function = function

    def process(self, events):
        return self.function(events)

    def postprocess(self, accumulator):
        return accumulator


def spectrum(values, **options):
    return hist.Hist.new.Reg(20, 0, 200).Weight().fill(values, **options)


def in_coffea(analysis, fileset, schema=NanoAODSchema, **options):
    executor = processor.IterativeExecutor(status=False, retries=0)
    runner = processor.Runner(executor, schema=schema, **{"chunksize": CHUNK, **options})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return runner(fileset, analysis, treename="Events")


def in_serrate(analysis, fileset, schema=NanoAODSchema, **options):
    options = {"rows_per_partition": CHUNK, "scheduler": "sync", **options}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing cross-reference")
        return sr.run(analysis, fileset, schema=schema, **options)


def assert_unchanged(function, fileset, level, **options):
    """Assert that a processor gives coffea's output, at a level. Return the report."""
    analysis = function if isinstance(function, processor.ProcessorABC) else Processor(function)
    result = in_serrate(analysis, fileset, **options)
    assert result.report.level == level, result.report.advice()
    assert_equal(
        result.merged(), in_coffea(analysis, fileset, options.get("schema", NanoAODSchema))
    )
    return result.report


def assert_equal(ours, theirs):
    if isinstance(theirs, Mapping):
        assert (type(ours), list(ours)) == (type(theirs), list(theirs))
        for key in theirs:
            assert_equal(ours[key], theirs[key])
    elif isinstance(theirs, hist.Hist):
        assert (type(ours), ours.axes) == (type(theirs), theirs.axes)
        assert_equal(ours.values(flow=True), theirs.values(flow=True))
        if theirs.variances() is not None:
            assert_equal(ours.variances(flow=True), theirs.variances(flow=True))
    elif isinstance(theirs, processor.value_accumulator | processor.column_accumulator):
        assert type(ours) is type(theirs)
        assert_equal(ours.value, theirs.value)
    elif isinstance(theirs, list | tuple):
        assert (type(ours), len(ours)) == (type(theirs), len(theirs))
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair)
    elif isinstance(theirs, ak.Array):
        assert isinstance(ours, ak.Array)
        assert_equal(*(ak.to_numpy(ak.ravel(x)) for x in (ours, theirs)))
    elif isinstance(theirs, np.ndarray | np.number | float):
        assert isinstance(ours, np.ndarray) == isinstance(theirs, np.ndarray)
        np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=1e-6)
    else:
        assert ours == theirs
