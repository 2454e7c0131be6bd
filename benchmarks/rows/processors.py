"""Processors with no edit, in Serrate's Runner and in coffea's."""

import functools
import tempfile
import time
import warnings

import hist
import numpy as np

from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Run, best
from benchmarks.rows.checks import require_agreement
from examples import synthetic

EVENTS = 1_000_000
# An entry within float32's rounding of a cut or of a bin's edge may fall on either side of it.
TOLERANCE = 1e-4


def against_coffea(repeats):
    from coffea import processor

    import serrate.coffea

    figures, notes = [], []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing cross-reference")
        fileset = {"ttbar": synthetic.write(folder, EVENTS)["ttbar"]}
        for label, analysis, schema, least in cases(fileset["ttbar"]["metadata"]):
            executor = processor.IterativeExecutor(status=False)
            runners = {"coffea": processor.Runner, "Serrate": serrate.coffea.Runner}
            runners = {name: cls(executor, schema=schema) for name, cls in runners.items()}
            contenders = {
                name: functools.partial(timed, runner, fileset, analysis)
                for name, runner in runners.items()
            }
            first = {name: run() for name, run in contenders.items()}
            require_agreement(label, first["Serrate"].bins, first["coffea"].bins, TOLERANCE)
            runs = best(contenders, repeats)
            figures.append(Figure(label, cpu_seconds(runs, "coffea", "Serrate"), at_least=least))
            notes.append(
                f"{label}: level {runners['Serrate'].report.level!r}; first runs "
                f"took {first['coffea'].cpu:.1f} s and {first['Serrate'].cpu:.1f} s."
            )
    return Row(
        f"Unchanged processors on {EVENTS:,} events, in equal chunks: CPU time", figures, notes
    )


def cases(metadata):
    """Return each row's label, processor, schema and least ratio."""
    from coffea.nanoevents import NanoAODSchema

    from benchmarks.ttbar_coffea import Ttbar
    from benchmarks.workloads import processors

    semileptonic = processors.Semileptonic(metadata["scale_factors"])
    return [
        ("ttbar", Ttbar(metadata), NanoAODSchema, 2),
        ("lengths and NumPy", semileptonic, NanoAODSchema, 2),
        ("XGBoost", processors.Classified(processors.trained_model()), NanoAODSchema, 1),
        ("a schema with no twin", semileptonic, processors.OwnSchema, 1),
    ]


def timed(runner, fileset, analysis):
    cpu, wall = time.process_time(), time.perf_counter()
    output = runner(fileset, analysis, treename="Events")
    return Run(time.process_time() - cpu, time.perf_counter() - wall, bins=dict(numbers(output)))


def numbers(output, name=""):
    """Yield the name and the numbers of each part of an output."""
    if isinstance(output, dict):
        for key, value in output.items():
            yield from numbers(value, f"{name}/{key}")
    elif isinstance(output, hist.Hist):
        yield name, np.ravel(output.values(flow=True)).tolist()
    else:
        yield name, [float(output)]
