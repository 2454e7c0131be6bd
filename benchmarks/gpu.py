"""The ADL queries on a GPU: compute alone against Awkward's CUDA backend, and from files."""

import time
from typing import NamedTuple

import awkward as ak
import click
import numpy as np

import serrate as sr
from benchmarks.agreement import EDGES, unexplained_bins
from benchmarks.workloads import adl, events
from serrate.backends.cuda import device
from serrate.backends.registry import BackendUnavailableError, usable_backend

QUERIES = ["q5", "q6", "q7", "q8"]
TARGET = 5


class Measured(NamedTuple):
    """A histogram's counts, and what one computation of it took."""

    counts: np.ndarray
    seconds: float
    compute_seconds: float
    launches: int
    synchronisations: int


def measure_serrate(query, source, backend="cupy"):
    """Compute a query on this thread. Its compute time includes copying to the device."""
    launches, synchronisations = device.activity.launches, device.activity.synchronisations
    began = time.perf_counter()
    histogram = sr.hist.Hist.new.Reg(*adl.BINS).Double().fill(adl.QUERIES[query](source))
    (result,), report = sr.compute(histogram, scheduler="sync", backend=backend, report=True)
    return Measured(
        result.values(),
        time.perf_counter() - began,
        sum(partition.compute_seconds for partition in report.partitions),
        device.activity.launches - launches,
        device.activity.synchronisations - synchronisations,
    )


def _awkward_seconds(query, on_device):
    import cupy

    began = time.perf_counter()
    values = ak.to_cupy(ak.drop_none(adl.QUERIES[query](on_device)))
    cupy.histogram(values, cupy.asarray(EDGES))[0].get()
    return time.perf_counter() - began


def _warm(repeats, function, *arguments):
    """Return the results of some runs, after one that compiles."""
    return [function(*arguments) for _ in range(repeats + 1)][1:]


def _require_agreement(query, paths, measured, expected):
    if bins := unexplained_bins(query, paths, measured.counts, expected.counts):
        raise click.ClickException(f"CuPy and NumPy differ on {query}, in bins {bins}")


@click.command("gpu")
@click.option(
    "--repeats",
    default=5,
    type=click.IntRange(min=1),
    show_default=True,
    help="The timed runs of each query, after one to warm up. The fastest counts.",
)
def command(repeats):
    """Time queries 5 to 8 on a GPU, against Awkward's CUDA backend."""
    try:
        name = usable_backend("cupy").device()
    except BackendUnavailableError as error:
        raise click.ClickException(str(error)) from None
    if "stand-in" in name:
        raise click.ClickException(
            f"the device is {name!r}, whose times say nothing about a GPU\n"
            "Run ci/gpu on a machine that has one."
        )
    paths = events.paths("parquet")
    click.echo(f"{name}, CuPy {device.library().__version__}, Awkward {ak.__version__}")
    _print_compute_alone(paths[:1], repeats)
    _print_end_to_end(paths, repeats)


def _print_compute_alone(paths, repeats):
    import vector

    vector.register_awkward()
    in_memory = ak.from_parquet(paths)
    source, on_device = sr.from_awkward(in_memory, npartitions=1), ak.to_backend(in_memory, "cuda")
    click.echo(f"\nCompute alone, {len(in_memory):,} events. Only Serrate's includes the upload.")
    for query in QUERIES:
        ours = min(_warm(repeats, measure_serrate, query, source), key=lambda x: x.compute_seconds)
        _require_agreement(query, paths, ours, measure_serrate(query, source, "numpy"))
        try:
            theirs = min(_warm(repeats, _awkward_seconds, query, on_device))
        except Exception as error:  # Awkward's CUDA backend lacks some operations.
            verdict = f"NOT MEASURED: Awkward raised {error!r:.200}"
        else:
            lead = theirs / ours.compute_seconds
            outcome = "met" if lead >= TARGET else "MISSED"
            verdict = f"Awkward {theirs:.4f} s, {lead:.1f}x; at least {TARGET}x {outcome}"
        click.echo(f"{query}: Serrate {ours.compute_seconds:.4f} s, {_activity(ours)}; {verdict}")


def _print_end_to_end(paths, repeats):
    click.echo(f"\nFrom Parquet to histogram, {events.FILES * events.PER_FILE:,} events, in series")
    source = sr.from_parquet(paths)
    for query in QUERIES:
        on_gpu, on_cpu = (
            min(_warm(repeats, measure_serrate, query, source, backend), key=lambda x: x.seconds)
            for backend in ("cupy", "numpy")
        )
        _require_agreement(query, paths, on_gpu, on_cpu)
        times = f"CuPy {on_gpu.seconds:.3f} s, {_activity(on_gpu)}; NumPy {on_cpu.seconds:.3f} s"
        click.echo(f"{query}: {times}")


def _activity(measured):
    return f"{measured.launches:,} launches, {measured.synchronisations:,} synchronisations"
