"""Times on a real GPU: against Awkward's CUDA backend, and against all the machine's CPU cores."""

import functools
import tempfile
import time

import click
import numpy as np

import serrate as sr
from benchmarks.gpu.jobs import NAMES, QUERIES, Files, bins, require_agreement
from benchmarks.workloads import adl
from serrate.backends.registry import BackendUnavailableError, usable_backend
from serrate.cli._cluster import local_cluster

OVER_AWKWARD, PERSISTED_OVER_CPU = 5, 10
FROM_FILES_OVER_CPU = {"q6": 2, "ttbar": 2}
_NOISE = 0.95


@click.command("gpu")
@click.option("--rows", default=2_000_000, show_default=True, help="The rows in a file.")
@click.option("--files", default=64, show_default=True, help="How often the file is listed.")
@click.option("--repeats", default=3, type=click.IntRange(min=1), show_default=True)
def command(rows, files, repeats):
    """Time queries 5 to 8 and the ttbar example on a GPU.

    Times are wall times, tracing included, and the best of some runs after two to warm up. The exit
    status is 1 if a histogram is wrong, or if Awkward cannot run.
    """
    try:
        name = usable_backend("cupy").device()
    except BackendUnavailableError as error:
        raise click.ClickException(str(error)) from None
    if "not a GPU" in name:
        raise click.ClickException(
            f"the device is {name!r}, whose times say nothing about a GPU\n"
            "Run ci/gpu on a machine that has one."
        )
    click.echo(name)
    best = functools.partial(_best, repeats)
    with tempfile.TemporaryDirectory() as folder:
        persisted(Files(folder, rows, files), best)
        from_files(Files(folder, rows, files), best)
        against_awkward(Files(folder, rows), best)


def persisted(files, best):
    click.echo(f"\nA pass over {files.rows * files.copies:,} persisted events, against all cores")
    events = sr.from_parquet(files.parquet(), rows_per_partition=files.rows)
    for query in QUERIES:
        columns = sr.from_parquet(
            files.parquet(), columns=adl.COLUMNS[query], rows_per_partition=files.rows
        )
        times, expected = {}, bins(query, events, backend="numpy")
        for backend in ("numpy", "cupy"):
            kept = _with_every_field(columns.persist(backend), events)
            times[backend], actual = best(functools.partial(bins, query, kept, backend=backend))
            require_agreement(query, actual, expected)
        _print(query, times["cupy"], "NumPy", times["numpy"], PERSISTED_OVER_CPU)


def _with_every_field(kept, events):
    """A query may name a field that it never reads, as query 7 does the mass."""
    for name in set(kept.fields) & {"Jet", "Muon", "Electron"}:
        for field in set(events[name].fields) - set(kept[name].fields):
            kept[name, field] = sr.zeros_like(kept[name].pt)
    return kept


def from_files(files, best):
    from distributed import Client

    click.echo(f"\nFrom files, {files.rows * files.copies:,} events, against all cores")
    for name in NAMES:
        job = files.job(name)
        threads, expected = best(functools.partial(job, backend="numpy"))
        with local_cluster(None) as cluster, Client(cluster):
            on_cpu = min(threads, best(functools.partial(job, backend="numpy"))[0])
        on_gpu, actual = best(functools.partial(job, backend="cupy"))
        require_agreement(name, actual, expected)
        _print(name, on_gpu, "NumPy", on_cpu, FROM_FILES_OVER_CPU.get(name))
        automatic, _ = best(functools.partial(job, backend="auto"))
        _print(f"{name}, auto", automatic, "NumPy on the same threads", threads, _NOISE)


def against_awkward(files, best):
    import awkward as ak
    import cupy
    import vector

    vector.register_awkward()
    click.echo(
        f"\nCompute alone, {files.rows:,} events on the GPU, against Awkward {ak.__version__}"
    )
    on_host = ak.from_parquet(files.parquet())
    ours = sr.from_awkward(on_host, npartitions=1).persist("cupy")
    theirs = ak.to_backend(on_host, "cuda")
    edges = cupy.asarray(np.linspace(*adl.BINS[1:], adl.BINS[0] + 1))

    def with_awkward(query):
        values = ak.to_cupy(ak.drop_none(adl.QUERIES[query](theirs)))
        return cupy.histogram(values, edges)[0].get()

    failures = []
    for query in QUERIES:
        seconds, actual = best(functools.partial(bins, query, ours, backend="cupy"))
        try:
            peer, expected = best(functools.partial(with_awkward, query))
        except Exception as error:  # The other queries are still worth their turn.
            failures.append(f"Awkward cannot run {query}: {error!r:.200}")
            continue
        require_agreement(query, actual, expected)
        _print(query, seconds, "Awkward", peer, OVER_AWKWARD)
    if failures:
        remedy = "Its CUDA backend needs cuda-cccl[cu12], or cuda-cccl[cu13]."
        raise click.ClickException("\n".join([*failures, remedy]))


def _best(repeats, function):
    """Return the least time of some runs, and the result."""
    times = []
    for _ in range(2 + repeats):
        began = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - began)
    return min(times[2:]), result


def _print(name, seconds, peer, peer_seconds, target):
    lead = peer_seconds / seconds
    verdict = f"; at least {target}x {'met' if lead >= target else 'MISSED'}" if target else ""
    click.echo(f"{name}: {seconds:.4f} s, {peer} {peer_seconds:.4f} s, {lead:.2f}x{verdict}")
