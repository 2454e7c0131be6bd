"""The ADL queries: Serrate against the floor, and against dask-awkward or RDataFrame."""

import os
import statistics

import click
import numpy as np

from benchmarks import measure, peers
from benchmarks.agreement import unexplained_bins
from benchmarks.workloads import adl, events

PEER = "dask_awkward"
ROOT_QUERIES = [query for query in adl.QUERIES if query != "q8"]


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
@click.option(
    "--format",
    default="parquet",
    type=click.Choice(["parquet", "root"]),
    show_default=True,
    help="The files to read. The peer is dask-awkward for Parquet, and RDataFrame for ROOT.",
)
@click.option("--peer/--no-peer", default=True, help="Whether to run the peer.")
@click.option("--memory/--no-memory", default=True, help="Whether to measure query 6's memory.")
@click.option(
    "--backend",
    default="numpy",
    type=click.Choice(["numpy", "jax"]),
    show_default=True,
    help="The backend that Serrate runs on.",
)
def command(queries, repeats, format, peer, memory, backend):
    """Time the ADL queries on one thread, against the floor and a peer."""
    # The measuring processes inherit this setting.
    os.environ["DASK_SERRATE__BACKEND"] = backend
    if backend == "jax":
        # XLA starts a thread for each core that it may use, so every engine gets one core.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if format == "root":
        _from_root([query for query in queries if query in ROOT_QUERIES], repeats, peer)
        return
    paths = events.paths("parquet")
    pythons = {"serrate": {}, "floor": {}}
    if peer:
        pythons[PEER] = {"python": peers.python_of("dask-awkward")}
    results = {}
    for engine, python in pythons.items():
        click.echo(f"Running {engine}", err=True)
        results[engine] = measure.timings(engine, queries, paths, repeats, **python)
    _check(results, queries, paths)
    _print_times(_seconds(results), queries, backend)
    if memory and "q6" in queries:
        _print_memory(paths)


def _from_root(queries, repeats, peer):
    if not queries:
        raise click.UsageError("Only queries 1 to 7 are timed from ROOT.")
    paths, same_events = events.paths("root"), events.paths("parquet")
    results = {
        "floor": measure.timings("floor", queries, same_events, 1),
        "serrate": measure.timings("serrate", queries, paths, repeats),
    }
    if peer and (python := peers.python_with_root()):
        results["rdataframe"] = measure.timings("rdataframe", queries, paths, repeats, python)
    elif peer:
        click.echo("Skipping RDataFrame: setting it up needs micromamba on the PATH.")
    _check(results, queries, same_events)
    seconds = _seconds(results)
    if "rdataframe" not in seconds:
        _print_table({"Serrate": seconds["serrate"]}, queries)
        return
    ours, theirs = seconds["serrate"], seconds["rdataframe"]
    lead = {query: theirs[query] / ours[query] for query in queries}
    _print_table({"Serrate": ours, "RDataFrame": theirs, "RDataFrame/Serrate": lead}, queries)
    if set(queries) == set(ROOT_QUERIES):
        mean = statistics.geometric_mean(lead.values())
        _print_target("at least 3x RDataFrame (geometric mean)", mean, mean >= 3)
    least = min(lead.values())
    _print_target("slower than RDataFrame on no query run", least, least >= 1)


def _seconds(results):
    return {
        engine: {query: result["seconds"] for query, result in each.items()}
        for engine, each in results.items()
    }


def _check(results, queries, paths):
    largest = 0
    for query in queries:
        expected = results["floor"][query]["counts"]
        for engine, each in results.items():
            counts = each[query]["counts"]
            if bins := unexplained_bins(query, paths, counts, expected, engine == "rdataframe"):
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
    means = _print_table(columns, queries)
    if backend == "jax":
        if PEER in seconds:
            mean = means["dask-awkward/Serrate"]
            _print_target("warm JAX faster than dask-awkward (geometric mean)", mean, mean > 1)
        return
    if set(queries) == set(adl.QUERIES):
        mean = means["Serrate/floor"]
        _print_target("at most 1.0x the floor (geometric mean)", mean, mean <= 1)
    most = max(to_floor.values())
    _print_target("at most 1.5x the floor on every query run", most, most <= 1.5)
    if PEER in seconds:
        least = min(lead.values())
        _print_target("faster than dask-awkward on every query run", least, least > 1)
        if "q6" in queries:
            _print_target("at least 15x dask-awkward on query 6", lead["q6"], lead["q6"] >= 15)


def _print_table(columns, queries):
    """Print columns of figures by query, and return their geometric means."""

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
    return means


def _print_memory(paths):
    once, tenfold = (measure.peak_memory("serrate", "q6", paths * times) for times in (1, 10))
    sizes = f"{once / 2**20:.0f} MiB, then {tenfold / 2**20:.0f} MiB"
    target = f"at most 1.2x query 6's peak memory on 10x the rows ({sizes})"
    _print_target(target, tenfold / once, tenfold <= 1.2 * once)


def _print_target(target, ratio, is_met):
    click.echo(f"{'met' if is_met else 'MISSED':<7}{ratio:6.2f}x  {target}")
