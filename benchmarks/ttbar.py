"""The ttbar example, against the same analysis in coffea's default mode, on one thread."""

import tempfile
import time

import click

TARGET = 5.0
# An entry within rounding of a cut or of a bin's edge may fall on either side of it.
TOLERANCE = 1e-4
ALL_VARIATIONS = ["JES_Total", "JER", "MET_UnclusteredEnergy"]


@click.command("ttbar")
@click.option("--events", default=500_000, show_default=True, help="For each of four processes.")
@click.option("--repeats", default=2, show_default=True)
@click.option("--all-variations", is_flag=True, help="Shift the resolution and MET too.")
def command(events, repeats, all_variations):
    """Time the ttbar example against coffea.

    Both go from synthetic ROOT files to histograms. The times include loading the corrections, and
    for Serrate tracing and planning. A first run, in which each compiles, is shown apart. Its
    results are compared, and so in that run coffea is handed Serrate's random numbers.
    """
    import serrate as sr
    from benchmarks import ttbar_coffea
    from examples import synthetic, ttbar

    with tempfile.TemporaryDirectory() as folder:
        fileset = synthetic.write(folder, events)
        if all_variations:
            for dataset in fileset.values():
                dataset["metadata"]["variations"] = ALL_VARIATIONS

        def with_serrate():
            options = {"backend": "numpy", "scheduler": "sync", **ttbar.options}
            return sr.run(ttbar.analyse, fileset, **options)

        def with_coffea():
            return ttbar_coffea.run(fileset, same_random_numbers=False)

        result, our_first = _timed(with_serrate)
        expected, their_first = _timed(lambda: ttbar_coffea.run(fileset))
        if problems := list(differences(result.outputs, expected, TOLERANCE)):
            raise click.ClickException(f"the results differ from coffea's: {', '.join(problems)}")
        slow, fast = (
            min(_timed(run)[1] for _ in range(repeats)) for run in (with_coffea, with_serrate)
        )

    rows = sum(result.report.rows.values())
    click.echo(f"{rows:,} events; the results agree. CPU seconds, best of {repeats}:")
    click.echo(f"coffea  {slow:8.2f}   (first run {their_first:.2f})")
    click.echo(f"Serrate {fast:8.2f}   (first run {our_first:.2f})")
    verdict = "meets" if slow / fast >= TARGET else "is below"
    click.echo(f"{slow / fast:.1f}x, which {verdict} the target of {TARGET:g}x")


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
    start = time.process_time()
    return run(), time.process_time() - start
