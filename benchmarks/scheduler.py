"""What a partition costs the scheduler, and so where one scheduler becomes the limit."""

import contextlib
import gc
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import dask
import numpy as np
from distributed import Client, SchedulerPlugin

import serrate as sr
from benchmarks import machine, measure
from benchmarks.engines.serrate import trace
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import catalogue, events, samples
from serrate.io.reading.partitions import MOST_ROWS

EVENTS = 10**10
TINY_ROWS = 50
IDLE_SECONDS = 3
JOBS = {"1 histogram": "q1", "168 histograms": "ttbar168"}
# For each kind of query: its workload, and the job whose graph and results it resembles.
QUERIES = {
    "light (ADL 1)": ("q1", "1 histogram"),
    "typical (ADL 7)": ("q7", "1 histogram"),
    "ttbar": ("ttbar168", "168 histograms"),
}


class Cost(NamedTuple):
    """What a job takes: tasks, CPU seconds on the scheduler and the client, and peak bytes."""

    tasks: float
    scheduler: float
    client: float
    memory: float


class TaskCounter(SchedulerPlugin):
    """Remembers the size of the latest graph."""

    name, tasks = "task-counter", 0

    def update_graph(self, scheduler, *, tasks, **details):
        self.tasks = len(tasks)


@click.command("scheduler")
@click.option(
    "--partitions",
    default=300,
    type=click.IntRange(min=10),
    show_default=True,
    help="In the smaller job. The larger has ten times as many.",
)
def command(partitions):
    """Measure a distributed scheduler's cost for each partition, and find where it saturates."""
    sizes = (partitions, 10 * partitions)
    with tempfile.TemporaryDirectory() as folder:
        paths = samples.copies(folder, sizes[1], TINY_ROWS)
        slopes = {job: _slope(workload, paths, sizes) for job, workload in JOBS.items()}
    click.echo(
        f"The cost of a partition: the slope from {sizes[0]:,} to {sizes[1]:,} partitions of "
        f"{TINY_ROWS} rows, on one worker.\nThe CPU time that the processes use while idle is "
        "left out.\n"
    )
    _print_table(
        ["job", "tasks", "scheduler ms", "scheduler KiB", "client ms"],
        [
            [job, cost.tasks, cost.scheduler * 1e3, cost.memory / 2**10, cost.client * 1e3]
            for job, cost in slopes.items()
        ],
    )
    count = EVENTS // MOST_ROWS
    click.echo(
        f"Extrapolated to {EVENTS:,} events, in {count:,} partitions of {MOST_ROWS:,}. "
        "The scheduler\nsaturates when the workers' cores finish partitions as fast as it can deal "
        "with them.\n"
    )
    lines = []
    for label, (workload, job) in QUERIES.items():
        cost, seconds = slopes[job], _partition_seconds(workload)
        totals = [count * cost.tasks, count * cost.scheduler, count * cost.memory / 2**20]
        lines.append([label, *totals, seconds * 1e3, seconds / cost.scheduler])
    _print_table(
        ["query", "tasks", "scheduler s", "scheduler MiB", "ms a partition", "cores to saturate"],
        lines,
    )
    click.echo("\n".join(machine.describe()[:2]))


def _slope(workload, paths, sizes):
    few, many = (_cost(workload, paths[:size]) for size in sizes)
    return Cost(*np.subtract(many, few) / (sizes[1] - sizes[0]))


def _cost(workload, paths):
    """Run a job on a new cluster, which has run it on one partition."""
    # Tiny partitions would be interpreted, which real ones are not.
    with _cluster() as client, dask.config.set({"serrate.compile": "always"}):

        def run(files):
            return catalogue.contents(*sr.compute(trace(workload, files), scheduler=client))

        def clocks():
            scheduler = client.run_on_scheduler(time.process_time)
            return np.array([scheduler, time.process_time(), time.perf_counter()])

        client.register_plugin(TaskCounter())
        expected = {name: bins * len(paths) for name, bins in run(paths[:1]).items()}
        _until_forgotten(client)
        gc.collect()
        rested = clocks()
        time.sleep(IDLE_SECONDS)
        start = clocks()
        bins = run(paths)
        _until_forgotten(client)
        idle, busy = start - rested, clocks() - start
        memory = client.run_on_scheduler(measure.peak_memory)
        tasks = client.run_on_scheduler(_latest_tasks)
    require_agreement("many partitions and so many times one", bins, expected)
    # Heartbeats go with the clock, not with the partitions.
    scheduler, own, _ = busy - idle * busy[-1] / idle[-1]
    return Cost(tasks, scheduler, own, memory)


def _latest_tasks(dask_scheduler):
    return dask_scheduler.plugins[TaskCounter.name].tasks


def _until_forgotten(client):
    """Wait until the scheduler has dropped a job's tasks, which is part of their cost."""
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        time.sleep(0.05)


@contextlib.contextmanager
def _cluster():
    """Yield the client of a scheduler and a worker, each in a process of its own."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        contact = Path(folder, "scheduler.json")
        shared = ["--scheduler-file", contact, "--host", "127.0.0.1", "--no-dashboard"]
        shared += ["--dashboard-address", "127.0.0.1:0"]
        variables = measure.environment() | {"DASK_LOGGING__DISTRIBUTED": "error"}
        for role in (["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"]):
            command = [sys.executable, "-m", "dask", *role, *shared]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=measure.ROOT, env=variables)
            )
            stack.callback(process.kill)
        client = stack.enter_context(Client(scheduler_file=str(contact), set_as_default=False))
        client.wait_for_workers(1, timeout=120)
        yield client


def _partition_seconds(workload):
    """Return the time to read and compute a partition of the default size, with warm kernels."""
    lazy = trace(workload, events.paths("parquet"))
    _, report = sr.compute(lazy, scheduler="sync", report=True)
    # The median leaves out the first partition, which compiles.
    return statistics.median(each.seconds * MOST_ROWS / each.rows for each in report.partitions)


def _print_table(headings, lines):
    def cell(value):
        if isinstance(value, str):
            return value
        # A slope that is not positive was lost in the noise of the fixed costs.
        return f"{value:,.{0 if value >= 20 else 2}f}" if value > 0 else "noise"

    for label, *values in [headings, *lines]:
        cells = (f"{cell(v):>{len(h) + 4}}" for v, h in zip(values, headings[1:], strict=True))
        click.echo(f"{label:<16}{''.join(cells)}")
    click.echo()
