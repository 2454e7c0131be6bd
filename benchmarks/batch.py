"""How a batch run's costs grow: with datasets, with partitions, and with time on a worker."""

import gc
import pickle
import tempfile
import time

import click
import dask
import psutil
from distributed import Client

import serrate as sr
from benchmarks.workloads import samples, ttbar
from serrate.batch.batch import Batch
from serrate.batch.options import Options
from serrate.cli._cluster import local_cluster

_COUNT = click.IntRange(min=1)


def _ttbar(variations):
    def analyse(events):
        label, xsec, histograms = events.parameters["dataset"], events.parameters["xsec"], {}

        def book(name, values, weight, *binning):
            empty = sr.hist.Hist.new.StrCat([], growth=True).Reg(*binning).Weight()
            histograms[name] = empty.fill(label, values, weight=weight * xsec)

        ttbar.analyse(events, book, variations)
        return histograms

    return analyse


def _jets(events):
    return sr.hist.Hist.new.Reg(100, 0, 200).Weight().fill(events.Jet.pt, weight=events.genWeight)


def _cpu_seconds(function):
    gc.collect()
    start = time.process_time()
    function()
    return time.process_time() - start


@click.command("batch-datasets")
@click.option("--datasets", default=200, type=_COUNT, show_default=True)
@click.option("--variations", default=10, type=_COUNT, show_default=True)
@click.option("--repeats", default=2, type=_COUNT, show_default=True)
def datasets(datasets, variations, repeats):
    """Build the ttbar analysis for one dataset and for many, each with its own label and weight.

    A build is everything up to the encoded graph. The scans are in it, since they run here.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = samples.copies(folder, datasets, 1000)

        def build(count):
            fileset = {
                f"sample{k}": {"files": [paths[k]], "metadata": {"xsec": 0.5 + k}}
                for k in range(count)
            }
            batch = Batch(_ttbar(variations), fileset, Options(), "sync")
            pickle.dumps(batch.jobs().__dask_graph__())

        build(1)
        one, many = (
            min(_cpu_seconds(lambda count=count: build(count)) for _ in range(repeats))
            for count in (1, datasets)
        )
    click.echo(f"1 dataset: {one:.2f} CPU s\n{datasets} datasets: {many:.2f} CPU s")
    click.echo(f"ratio: {many / one:.2f} (target: under 2, for 200)")


@click.command("batch-partitions")
@click.option("--partitions", default=10_000, type=_COUNT, show_default=True)
def partitions(partitions):
    """Build and submit a run of some partitions, one a file, and one of ten times as many.

    The time is that of the scan, the client and the scheduler, until that holds every task.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = samples.copies(folder, 10 * partitions, 100)

        def seconds(count):
            with local_cluster(0) as cluster, Client(cluster) as client:
                futures = []

                def submit():
                    batch = Batch(_jets, {"all": paths[:count]}, Options(), "sync")
                    futures.append(client.compute(batch.jobs()))
                    while futures[-1].key not in cluster.scheduler.tasks:
                        time.sleep(0.01)
                    # The scheduler answers only when it has finished with the graph.
                    client.nthreads()

                return _cpu_seconds(submit)

        with dask.config.set({"distributed.comm.timeouts.connect": "300s"}):
            seconds(min(partitions, 100))
            few, many = seconds(partitions), seconds(10 * partitions)
    click.echo(f"{partitions:,} partitions: {few:.2f} CPU s")
    click.echo(f"{10 * partitions:,} partitions: {many:.2f} CPU s")
    click.echo(f"ratio: {many / few:.1f} (target: at most 12, from 10,000)")


@click.command("batch-memory")
@click.option("--partitions", default=200, type=_COUNT, show_default=True)
@click.option("--rows", default=10_000, type=_COUNT, show_default=True, help="In a partition.")
def memory(partitions, rows):
    """Measure one worker's resident memory after some partitions, and after ten times as many."""
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster(1) as cluster,
        Client(cluster) as client,
    ):
        paths = samples.copies(folder, 10 * partitions, rows)

        def resident_after(files):
            sr.run(_jets, {"all": files}, checkpoint=f"{folder}/saved")
            (resident,) = client.run(lambda: psutil.Process().memory_info().rss).values()
            return resident / 2**20

        few, many = resident_after(paths[:partitions]), resident_after(paths[partitions:])
    click.echo(f"after {partitions:,} partitions: {few:.1f} MiB")
    click.echo(f"after {10 * partitions:,} partitions: {many:.1f} MiB")
    click.echo(f"growth: {many / few - 1:.1%} (target: within 10%, from 200)")


COMMANDS = [datasets, partitions, memory]
