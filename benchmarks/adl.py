"""The ADL queries alone, with a choice of queries, files and backend."""

import os

import click

from benchmarks.rows import adl, growth
from benchmarks.workloads.adl import QUERIES


@click.command("adl")
@click.option(
    "--query",
    "-q",
    "queries",
    multiple=True,
    default=list(QUERIES),
    type=click.Choice(list(QUERIES)),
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
        queries = [query for query in queries if query in adl.ROOT_QUERIES]
        if not queries:
            raise click.UsageError("Only queries 1 to 7 are timed from ROOT.")
        adl.from_root(repeats, queries, peer).show()
        return
    adl.from_parquet(repeats, queries, peer, is_jax=backend == "jax").show()
    if memory and "q6" in queries:
        growth.tenfold(1, ["ADL query 6"]).show()
