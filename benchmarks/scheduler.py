"""How many cores one scheduler can keep busy on a job of 10^10 events, with default settings.

The whole job is traced, cut, submitted and combined for real, on a cluster of one worker, and the
scheduler's CPU time is measured. Only the work on its partitions is left out: they are all the same
file, so one is computed and timed beforehand, and the worker repeats its result.
"""

import contextlib
import functools
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from distributed import Client

from benchmarks import machine, measure
from benchmarks.engines.serrate import trace
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import events
from serrate.execution.dask.job import bind, with_groups
from serrate.execution.dask.submit import Tasks
from serrate.execution.plan.planner import make_plan
from serrate.execution.settings import Settings
from serrate.execution.worker.task import PartitionTask, run_partition

EVENTS = 10**10
QUERIES = {"ADL query 1": "q1", "ADL query 7": "q7", "ttbar": "ttbar168"}
_IDLE_SECONDS = 1


class Cost(NamedTuple):
    """A job's partitions, its tasks for them, and the CPU seconds that it takes.

    Attributes:
        longest: The work in the task that has the most.
    """

    partitions: int
    tasks: int
    scheduler: float
    work: float
    longest: float

    @property
    def shortest_time(self):
        """The seconds that the job takes with any number of cores."""
        return max(self.scheduler, self.longest)

    def __str__(self):
        return (
            f"{self.partitions:,} partitions in {self.tasks:,} tasks "
            f"of up to {self.longest:.1f} s, and {self.scheduler:.1f} s on the scheduler"
        )


class Repeating:
    """A `TaskWrapper` that gives one result for every partition."""

    def __init__(self, result):
        self.result = result

    def __call__(self, stage, arguments, index, partition, run):
        return self.result


@click.command("scheduler")
def command():
    """Measure a distributed scheduler's time for a large job, and so the cores that it can feed."""
    for label, cost in costs(QUERIES).items():
        click.echo(f"{label}: {cost.work / cost.shortest_time:,.0f} cores; {cost}")
    click.echo("\n".join(machine.describe()[:2]))


def costs(workloads):
    """Return the `Cost` of some workloads, by their labels."""
    with _cluster() as client:
        return {label: _cost(client, workload) for label, workload in workloads.items()}


def _cost(client, workload):
    path, copies = events.paths("parquet")[0], EVENTS // events.PER_FILE
    lazy = trace(workload, [path] * copies)
    plan, sources = make_plan([x for each in lazy.values() for x in each._request().outputs])
    (stage,), (source,) = plan.stages, sources
    assert source.npartitions == copies
    seconds, result = _partition(stage, source)
    name, wrappers = uuid.uuid4().hex, {stage: Repeating(result)}
    job = bind(plan, sources, {}, {name: len(plan.outputs)}, Settings.capture(), name, wrappers)

    def clocks():
        return np.array([client.run_on_scheduler(time.process_time), time.perf_counter()])

    rested = clocks()
    time.sleep(_IDLE_SECONDS)
    start = clocks()
    (delivered,) = Tasks.of_jobs([job]).compute(scheduler=client)
    _until_forgotten(client)
    idle, busy = start - rested, clocks() - start
    values = dict(zip(plan.outputs, delivered.values, strict=True))
    expected = {k: copies * x for k, x in zip(stage.sums, result.sums, strict=True)}
    require_agreement("many partitions and one", {k: values[k] for k in expected}, expected)
    groups = [x for phase in with_groups([job])[0].phases for _, x in phase.groups]
    sizes = [len(group.open()) for group in groups] or [1] * copies
    # Heartbeats go with the clock, and one worker takes far longer than many would.
    scheduler = busy[0] - idle[0] * busy[1] / idle[1]
    return Cost(copies, len(sizes), scheduler, copies * seconds, max(sizes) * seconds)


def _partition(stage, source):
    """Return the least CPU time that a partition takes, with warm kernels, and its result."""
    task = PartitionTask(stage, {}, Settings.capture(), 1, 0, source.npartitions)
    read = functools.partial(source.reader(stage.keys), source.partitions(stage.keys)[0])
    times = []
    for _ in range(3):
        start = time.process_time()
        result = run_partition(task, read)
        times.append(time.process_time() - start)
    return min(times), result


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
