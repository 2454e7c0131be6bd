"""The cost of a gradient, against that of the value alone."""

import functools
import time

import click

TARGET = 4.0


@click.command("gradients")
@click.option("--backend", default="jax", show_default=True)
@click.option("--events", default=500_000, show_default=True)
@click.option("--repeats", default=5, show_default=True)
def command(backend, events, repeats):
    """Time a warm value-and-gradient against a warm value.

    The loss is a significance, after a jet calibration with one factor for each bin in eta. The
    factors are one array, or else separate scalars. Both sides are planned and compiled beforehand,
    and run on one dask thread over events in memory.
    """
    import numpy as np

    import serrate as sr
    from benchmarks.workloads.events import make
    from serrate.gradients.parameters import lazy_parameter, map_leaves, values_of
    from serrate.gradients.prepared import Prepared
    from serrate.gradients.traced import loss_node

    loss = functools.partial(_loss, sr.from_awkward(make(events, seed=0), npartitions=4))
    options = {"backend": backend, "scheduler": "sync"}
    click.echo(f"{events:,} events on {backend}; best of {repeats}; the target is {TARGET:g}x")
    click.echo(f"{'':16}{'value':>10}{'with gradient':>15}{'ratio':>8}{'in CPU time':>13}")
    for count in (3, 300):
        for kind, point in {"in an array": np.ones(count), "scalars": [1.0] * count}.items():
            lazy = map_leaves(lambda name, leaf: lazy_parameter(name, np.shape(leaf)), point)
            alone = Prepared([loss_node(loss, loss(lazy))])
            value = functools.partial(alone.compute, values_of(point), **options)
            both = functools.partial(sr.value_and_grad(loss, **options), point)
            if not np.isclose(value()[0], both()[0], rtol=1e-9):
                raise click.ClickException("the two values of the loss differ")
            plain, full = _timed(value, repeats), _timed(both, repeats)
            wall, cpu = full / plain
            verdict = "" if wall <= TARGET else "  above the target"
            label = f"{count} {kind}"
            click.echo(
                f"{label:16}{plain[0]:9.3f}s{full[0]:14.3f}s{wall:7.1f}x{cpu:12.1f}x{verdict}"
            )


def _loss(events, factors):
    import numpy as np

    import serrate as sr

    if isinstance(factors, list):
        count, factors = len(factors), sr.stack(factors)
    else:
        count = factors.type.length
    jets = events.Jet
    bins = sr.values_astype((jets.eta + 5) * (count / 10), np.int64)
    pt = jets.pt * sr.take(factors, bins, mode="clip")
    weight = sr.smooth_cut(sr.sum(pt * sr.smooth_cut(pt, 30, 2), axis=1), 150, 10)
    is_signal = sr.num(events.Muon) >= 2
    return -sr.sum(weight[is_signal]) / np.sqrt(sr.sum(weight[~is_signal]))


def _timed(run, repeats):
    """Return the least wall seconds and the least CPU seconds."""
    import numpy as np

    def clocks():
        return np.array([time.perf_counter(), time.process_time()])

    seconds = []
    for _ in range(repeats):
        start = clocks()
        run()
        seconds.append(clocks() - start)
    return np.min(seconds, axis=0)
