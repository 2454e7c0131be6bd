"""The ttbar example, against the same analysis in coffea's default mode, on one thread."""

import tempfile
import time

import click

from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Run, best

EVENTS = 500_000
"""For each of four simulated processes. There are twice as many of data."""
# An entry within rounding of a cut or of a bin's edge may fall on either side of it.
TOLERANCE = 1e-4
ALL_VARIATIONS = ["JES_Total", "JER", "MET_UnclusteredEnergy"]


def against_coffea(repeats):
    """Both go from synthetic ROOT files to histograms.

    The times include loading the corrections, and for Serrate tracing and planning. A first run,
    which may find kernels on disk, is shown apart. Its results are compared, and so in that run
    coffea is handed Serrate's random numbers.
    """
    import serrate as sr
    from benchmarks import ttbar_coffea
    from examples import synthetic, ttbar

    with tempfile.TemporaryDirectory() as folder:
        fileset = synthetic.write(folder, EVENTS)

        def with_serrate():
            options = {"backend": "numpy", "scheduler": "sync", **ttbar.options}
            return sr.run(ttbar.analyse, fileset, **options)

        def with_coffea():
            return ttbar_coffea.run(fileset, same_random_numbers=False)

        result, our_first = _timed(with_serrate)
        expected, their_first = _timed(lambda: ttbar_coffea.run(fileset))
        if problems := list(differences(result.outputs, expected, TOLERANCE)):
            raise click.ClickException(f"the results differ from coffea's: {', '.join(problems)}")
        contenders = {
            "coffea": lambda: _timed(with_coffea)[1],
            "Serrate": lambda: _timed(with_serrate)[1],
        }
        runs = best(contenders, repeats)

    figure = Figure("kernels compiled", cpu_seconds(runs, "coffea", "Serrate"), at_least=12)
    notes = [
        f"The results agree. First runs took {their_first.cpu:.1f} s and {our_first.cpu:.1f} s."
    ]
    rows = sum(result.report.rows.values())
    return Row(f"The ttbar example, {rows:,} events from ROOT files: CPU time", [figure], notes)


def differences(actual, expected, tolerance):
    """Name each output whose summed error is more than a fraction of its summed size."""
    import numpy as np

    ours, theirs = dict(_numbers(actual)), dict(_numbers(expected))
    yield from sorted(ours.keys() ^ theirs.keys())
    for name in sorted(ours.keys() & theirs.keys()):
        if not np.abs(ours[name] - theirs[name]).sum() <= tolerance * np.abs(theirs[name]).sum():
            yield name


def _numbers(outputs):
    import hist

    for dataset, output in outputs.items():
        for name, value in output.items():
            if name == "cutflow":
                yield from ((f"{dataset}/{cut}", int(count)) for cut, count in value.items())
            elif name == "sumw":
                yield f"{dataset}/sumw", float(value)
            else:
                histogram = hist.Hist(value)
                for variation in histogram.axes["variation"]:
                    bins = histogram[variation, :]
                    yield f"{dataset}/{name}/{variation}", bins.values(flow=True)
                    yield f"{dataset}/{name}/{variation}/variances", bins.variances(flow=True)


def _timed(run):
    cpu, wall = time.process_time(), time.perf_counter()
    return run(), Run(time.process_time() - cpu, time.perf_counter() - wall)
