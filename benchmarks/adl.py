"""The ADL queries from Parquet: Serrate, the floor and dask-awkward."""

import os
import statistics

import click
import numpy as np

from benchmarks import measure, peers
from benchmarks.agreement import unexplained_bins
from benchmarks.workloads import adl, events

PEER = "dask_awkward"


@click.command("adl")
@click.option(
    "--query",
    "-q",
    "queries",
    multiple=True,
    default=list(adl.QUERIES),
    type=click.Choice(list(adl.QUERIES)),
    help="A query to run. Repeat it for more; by default, all run.",
)
@click.option(
    "--repeats",
    default=3,
    type=click.IntRange(min=1),
    show_default=True,
    help="The most timed runs of each query, after one to warm up.",
)
@click.option("--peer/--no-peer", default=True, help="Whether to run dask-awkward.")
@click.option("--memory/--no-memory", default=True, help="Whether to measure query 6's memory.")
@click.option(
    "--backend",
    default="numpy",
    type=click.Choice(["numpy", "jax"]),
    show_default=True,
    help="The backend that Serrate runs on.",
)
def command(queries, repeats, peer, memory, backend):
    """Time the ADL queries on one thread, against the floor and dask-awkward."""
    # The measuring processes inherit this setting.
    os.environ["DASK_SERRATE__BACKEND"] = backend
    paths = events.paths("parquet")
    pythons = {"serrate": {}, "floor": {}}
    if peer:
        pythons[PEER] = {"python": peers.python_of("dask-awkward")}
    results = {}
    for engine, python in pythons.items():
        click.echo(f"Running {engine}", err=True)
        results[engine] = measure.timings(engine, queries, paths, repeats, **python)
    _check(results, queries, paths)
    seconds = {
        engine: {query: result["seconds"] for query, result in each.items()}
        for engine, each in results.items()
    }
    _print_times(seconds, queries, backend)
    if memory and "q6" in queries:
        _print_memory(paths)


def _check(results, queries, paths):
    largest = 0
    for query in queries:
        expected = results["floor"][query]["counts"]
        for engine, each in results.items():
            counts = each[query]["counts"]
            if bins := unexplained_bins(query, paths, counts, expected):
                raise click.ClickException(f"{engine} and the floor differ on {query}, in {bins}")
            largest = max(largest, np.abs(np.subtract(counts, expected)).max())
    click.echo(f"The histograms agree. Rounding changes no bin by more than {largest:.0f}.")


def _print_times(seconds, queries, backend):
    ours = seconds["serrate"]
    to_floor = {query: ours[query] / seconds["floor"][query] for query in queries}
    columns = {"Serrate": ours, "floor": seconds["floor"], "Serrate/floor": to_floor}
    if PEER in seconds:
        lead = {query: seconds[PEER][query] / ours[query] for query in queries}
        columns |= {"dask-awkward": seconds[PEER], "dask-awkward/Serrate": lead}

    def print_row(label, cells):
        padded = (f"{cell:>{len(name) + 3}}" for name, cell in zip(columns, cells, strict=True))
        click.echo(f"{label:<14}{''.join(padded)}")

    click.echo(f"\nCPU seconds for {events.FILES * events.PER_FILE:,} events, on one thread\n")
    print_row("query", columns)
    for query in queries:
        print_row(query, [f"{column[query]:.3f}" for column in columns.values()])
    means = {name: statistics.geometric_mean(column.values()) for name, column in columns.items()}
    print_row("geometric mean", [f"{mean:.3f}" for mean in means.values()])

    click.echo()
    if backend == "jax":
        if PEER in seconds:
            mean = means["dask-awkward/Serrate"]
            _print_target("warm JAX faster than dask-awkward (geometric mean)", mean, mean > 1)
        return
    if set(queries) == set(adl.QUERIES):
        mean = means["Serrate/floor"]
        _print_target("at most 1.5x the floor (geometric mean)", mean, mean <= 1.5)
    if PEER in seconds:
        least = min(lead.values())
        _print_target("faster than dask-awkward on every query run", least, least > 1)
        if "q6" in queries:
            _print_target("at least 8x dask-awkward on query 6", lead["q6"], lead["q6"] >= 8)


def _print_memory(paths):
    once, tenfold = (measure.peak_memory("serrate", "q6", paths * times) for times in (1, 10))
    sizes = f"{once / 2**20:.0f} MiB, then {tenfold / 2**20:.0f} MiB"
    target = f"at most 1.2x query 6's peak memory on 10x the rows ({sizes})"
    _print_target(target, tenfold / once, tenfold <= 1.2 * once)


def _print_target(target, ratio, is_met):
    click.echo(f"{'met' if is_met else 'MISSED':<7}{ratio:6.2f}x  {target}")
