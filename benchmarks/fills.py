"""Many masked fills of one histogram, as an analysis with regions and systematics makes."""

import itertools
import time

import click

TARGET = 12.0
LABELS = 10
"""On each of the four category axes."""
AXES = ("dataset", "channel", "region", "systematic")


@click.command("fills")
@click.option("--events", default=20_000, show_default=True)
@click.option("--fills", default=1000, show_default=True, type=click.IntRange(1, LABELS**3))
def command(events, fills):
    """Time some masked fills of a histogram with four category axes, and ten times as many.

    Each fill has a mask of its own. The time covers tracing, planning and computing, on one thread.
    Kernels that a short first run has compiled are not compiled again.
    """
    import numpy as np

    rng = np.random.default_rng(0)
    columns = {name: rng.random(events) for name in ("x", "weight", *AXES)}
    _timed(columns, LABELS)
    click.echo(f"{events:,} events; CPU seconds")
    click.echo(f"{'fills':>8}{'trace':>9}{'compute':>9}{'total':>9}")
    totals = []
    for count in (fills, 10 * fills):
        trace, compute = _timed(columns, count)
        totals.append(trace + compute)
        click.echo(f"{count:8,}{trace:9.2f}{compute:9.2f}{totals[-1]:9.2f}")
    ratio = totals[1] / totals[0]
    verdict = "within" if ratio <= TARGET else "over"
    click.echo(f"ten times the fills cost {ratio:.1f}x, {verdict} the target of {TARGET:g}x")


def _timed(columns, count):
    """Return the seconds that tracing and computing take, having checked the result."""
    import numpy as np

    import serrate as sr

    events = sr.from_awkward(sr.Array(columns), npartitions=1)
    combinations = list(itertools.islice(itertools.product(range(LABELS), repeat=4), count))
    start = time.process_time()
    axes = [sr.hist.axis.StrCategory([], growth=True, name=name) for name in AXES]
    histogram = sr.hist.Hist(*axes, sr.hist.axis.Regular(50, 0, 1), storage="Weight")
    for labels in combinations:
        mask = _mask(events, labels)
        histogram.fill(*map(str, labels), events.x[mask], weight=events.weight[mask])
    traced = time.process_time()
    (result,) = sr.compute(histogram, backend="numpy", scheduler="sync")
    done = time.process_time()

    for labels in combinations[:: max(count // 20, 1)]:
        mask = _mask(columns, labels)
        expected, _ = np.histogram(columns["x"][mask], 50, (0, 1), weights=columns["weight"][mask])
        if not np.allclose(result[(*map(str, labels), slice(None))].values(), expected):
            raise click.ClickException(f"the bins of {labels} differ from NumPy's")
    return traced - start, done - traced


def _mask(events, labels):
    a, b, c, d = (events[x] > k / (2 * LABELS) for x, k in zip(AXES, labels, strict=True))
    return a & b & c & d
