"""The ADL queries: Serrate against the floor, and against dask-awkward or RDataFrame."""

import contextlib

import click
import numpy as np

from benchmarks import peers
from benchmarks.agreement import unexplained_bins
from benchmarks.figures import Figure, Row, cpu_seconds, geometric_mean
from benchmarks.measure import Engine, best
from benchmarks.workloads import adl, events

ROOT_QUERIES = [query for query in adl.QUERIES if query != "q8"]
_LIMIT = "decompression"


def from_parquet(repeats, queries=tuple(adl.QUERIES), peer=True, is_jax=False):
    paths = events.paths("parquet")
    engines = {"Serrate": (["serrate"], paths), "floor": (["floor"], paths)}
    engines[_LIMIT] = (["decompression"], paths)
    if peer:
        engines["dask-awkward"] = (["dask_awkward", peers.python_of("dask-awkward")], paths)
    runs, notes = _checked_runs(engines, queries, repeats)

    figures = _figures(runs, "Serrate", "floor", at_most=None if is_jax else 1.5)
    is_whole = set(queries) == set(adl.QUERIES)
    headline = "ADL queries, Parquet"
    bound = 0.75 if is_whole and not is_jax else None
    figures.append(geometric_mean(figures, at_most=bound, headline=headline))
    figures.append(_limit(runs))
    if peer:
        leads = _figures(runs, "dask-awkward", "Serrate", at_least=None if is_jax else 1)
        for lead in leads:
            if lead.label == "q6" and not is_jax:
                lead.at_least, lead.headline = 15, "ADL query 6, Parquet"
        figures += [*leads, geometric_mean(leads, at_least=1, headline=headline)]
    return Row(_title("Parquet"), figures, notes)


def from_root(repeats, queries=tuple(ROOT_QUERIES), peer=True):
    paths = events.paths("root")
    engines = {"Serrate": (["serrate"], paths), "floor": (["floor"], events.paths("parquet"))}
    engines[_LIMIT] = (["decompression"], paths)
    if peer and (python := peers.python_with_root()):
        engines["RDataFrame"] = (["rdataframe", python], paths)
    runs, notes = _checked_runs(engines, queries, repeats)

    if "RDataFrame" not in engines:
        notes.append("The floor reads the same events from Parquet.")
        if peer:
            notes.append("NOT MEASURED: RDataFrame. Setting it up needs micromamba on the PATH.")
        return Row(_title("ROOT"), _figures(runs, "Serrate", "floor"), notes)
    leads = _figures(runs, "RDataFrame", "Serrate", at_least=1)
    bound = 5 if set(queries) == set(ROOT_QUERIES) else None
    mean = geometric_mean(leads, at_least=bound, headline="ADL queries 1 to 7, ROOT")
    return Row(_title("ROOT"), [*leads, mean, _limit(runs)], notes)


def _limit(runs):
    return geometric_mean(_figures(runs, "Serrate", _LIMIT))


def _title(format):
    return f"ADL queries, {events.FILES * events.PER_FILE:,} events from {format}: CPU time, warm"


def _figures(runs, *names, **target):
    return [Figure(query, cpu_seconds(each, *names), **target) for query, each in runs.items()]


def _checked_runs(engines, queries, repeats):
    """Return the best run by query and engine, and a note on how far they agree with the floor."""
    with contextlib.ExitStack() as stack:
        started = {
            name: (stack.enter_context(Engine(*arguments)), paths)
            for name, (arguments, paths) in engines.items()
        }
        runs = {
            query: best(
                {name: engine.warmed(query, paths) for name, (engine, paths) in started.items()},
                repeats,
            )
            for query in queries
        }
    largest, paths = 0, events.paths("parquet")
    for query, each in runs.items():
        expected = each["floor"].bins[query]
        for name in each.keys() - {_LIMIT}:
            counts = each[name].bins[query]
            if bins := unexplained_bins(query, paths, counts, expected, name == "RDataFrame"):
                raise click.ClickException(f"{name} and the floor differ on {query}, in {bins}")
            largest = max(largest, np.abs(np.subtract(counts, expected)).max())
    cause = "Rounding, or ROOT's way with bin edges," if "RDataFrame" in engines else "Rounding"
    return runs, [f"The histograms agree. {cause} changes no bin by more than {largest:.0f}."]
