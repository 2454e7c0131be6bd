"""``serrate demo``."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from distributed import Client

import serrate as sr
from serrate.cli._cluster import local_cluster
from serrate.cli._events import write_events

if TYPE_CHECKING:
    from serrate.execution.report import PartitionReport, Report

_FILES = 8
_BAR_WIDTH = 50


@click.command()
@click.option(
    "--events",
    default=1_000_000,
    type=click.IntRange(1_000, 20_000_000),
    show_default=True,
    help="How many collisions to generate.",
)
@click.option(
    "--workers",
    default=2,
    type=click.IntRange(1, _FILES),
    show_default=True,
    help="How many worker processes to start.",
)
def demo(events: int, workers: int) -> None:
    """Find the Z boson in generated collisions, on a local cluster."""
    with tempfile.TemporaryDirectory(prefix="serrate-demo-") as folder:
        click.echo(f"Generating {events:,} events in {_FILES} Parquet files")
        write_events(Path(folder), events, _FILES)
        lazy = _dimuon_mass(sr.from_parquet(folder))

        click.echo(f"Starting a local cluster of {workers} worker{'s' * (workers != 1)}")
        histogram, report = _compute_on_cluster(lazy, workers)

    _print_histogram(histogram)
    click.echo(f"\nColumns read: {', '.join(sorted(sr.necessary_columns(lazy)))}")
    _print_workers(report)


def _dimuon_mass(events: sr.Array) -> Any:
    muons = sr.with_name(events.Muon, "Momentum4D")
    first, second = sr.unzip(sr.combinations(muons[muons.pt > 15], 2))
    mass = (first + second).mass[first.charge != second.charge]
    return sr.hist.Hist.new.Reg(21, 70, 112).Int64().fill(mass)


def _compute_on_cluster(lazy: Any, workers: int) -> tuple[Any, Report]:
    with local_cluster(workers) as cluster, Client(cluster):
        (histogram,), report = sr.compute(lazy, report=True, progress=True)
    return histogram, report


def _print_histogram(histogram: Any) -> None:
    counts, edges = histogram.values(), histogram.axes[0].edges
    click.echo("\nMass of muon pairs of opposite charge (GeV)")
    for low, high, count in zip(edges[:-1], edges[1:], counts, strict=True):
        bar = "#" * round(_BAR_WIDTH * count / counts.max())
        click.echo(f"{low:4.0f} to {high:3.0f} {count:>9,} {bar}")
    peak = np.argmax(counts)
    click.echo(f"The peak is between {edges[peak]:.0f} and {edges[peak + 1]:.0f} GeV.")


def _print_workers(report: Report) -> None:
    shares: dict[tuple[str, str], list[PartitionReport]] = defaultdict(list)
    for partition in report.partitions:
        shares[partition.worker, partition.backend].append(partition)
    for (worker, backend), partitions in sorted(shares.items()):
        rows = sum(partition.rows for partition in partitions)
        seconds = sum(partition.seconds for partition in partitions)
        click.echo(f"Worker {worker}: backend {backend}, {rows:,} events in {seconds:.2f} s")
