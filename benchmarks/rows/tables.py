"""Sorting, grouping and joining, against the faster of Polars and DuckDB."""

import contextlib
import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks.figures import Figure, Row, geometric_mean
from benchmarks.measure import Engine, best
from benchmarks.workloads.tables import QUERIES

ENGINES = ("serrate", "polars", "duckdb")


def against_polars_and_duckdb(repeats):
    from benchmarks.workloads.tables.data import generate  # Only this row needs those libraries.

    figures, winners = [], []
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        generate(Path(folder))
        engines = {
            name: stack.enter_context(
                Engine("tables", variables={"POLARS_MAX_THREADS": "1"}, engine=name)
            )
            for name in ENGINES
        }
        for query in QUERIES:
            runs = best({name: x.warmed(query, [folder]) for name, x in engines.items()}, repeats)
            for name, run in runs.items():
                if not all(_agree(run.bins[k], x) for k, x in runs["duckdb"].bins.items()):
                    raise click.ClickException(f"{name} and DuckDB differ on {query}")
            winners.append(min(ENGINES[1:], key=lambda name: runs[name].cpu))
            seconds = {"Serrate": runs["serrate"].cpu, "faster peer": runs[winners[-1]].cpu}
            figures.append(Figure(query, seconds, at_most=1.5))
    mean = geometric_mean(figures, at_most=1, headline="Nine queries across rows")
    notes = [f"The answers agree. The faster peer, in order: {', '.join(winners)}."]
    return Row("Queries across rows: CPU time, warm", [*figures, mean], notes)


def _agree(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    if expected.dtype.kind != "f" or found.shape != expected.shape:
        return found.tolist() == expected.tolist()
    return np.allclose(found, expected, rtol=1e-7, equal_nan=True)
