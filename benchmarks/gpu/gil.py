"""How long a GPU task holds the GIL, beside the time that one core takes to decode its rows."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.gpu.jobs import NAMES, Files, simulated_driver

TARGET = 16
_SPIN_SECONDS = 2


@click.command("gpu-gil")
@click.option("--rows", default=1_000_000, show_default=True, help="The rows in a partition.")
@click.option("--seconds", default=20, show_default=True, help="How long to sample each job.")
@click.option("--job", "names", multiple=True, default=NAMES, type=click.Choice(NAMES))
def command(rows, seconds, names):
    """Sample tasks with py-spy --gil, reading included, on the simulated driver.

    The driver skips the kernels, whose time is the simulation's and not Serrate's. Decoding is
    timed as the NumPy backend does it, which is the faster way.
    """
    simulated_driver()
    spy = shutil.which("py-spy", path=Path(sys.executable).parent) or "py-spy"
    click.echo(f"Partitions of {rows:,} rows; ns a row:\njob    decoding    GIL  ratio  samples")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            decoding = _decoding_seconds(Files(folder, rows).job(name))
            record = Path(folder) / "samples"
            sampler = [
                spy,
                "record",
                "--gil",
                "--nonblocking",
                "-r",
                "500",
                "-f",
                "raw",
                "-o",
                record,
            ]
            script = f"from {__name__} import _sampled; _sampled{folder, rows, name, seconds}"
            subprocess.run([*sampler, "--", sys.executable, "-c", script], capture_output=True)
            stacks = [line.rpartition(" ") for line in record.read_text().splitlines()]

            def samples(*frames, stacks=stacks):
                return sum(int(n) for stack, _, n in stacks if all(x in stack for x in frames))

            in_tasks = samples("_in_steady_state (", "run_partition (")
            tasks = int((Path(folder) / "tasks").read_text())
            # py-spy may fall behind its rate, so a loop that keeps the GIL sets the scale.
            held = in_tasks * _SPIN_SECONDS / samples("_spin (") / tasks
            verdict = "met" if decoding >= TARGET * held else "MISSED"
            click.echo(
                f"{name:6} {decoding / rows * 1e9:8.1f} {held / rows * 1e9:6.2f}"
                f" {decoding / held:6.1f} {in_tasks:8}  at least {TARGET}: {verdict}"
            )


def _decoding_seconds(job):
    """Return the least CPU time that a task spends in its reader."""
    from unittest import mock

    from serrate.io.source import FileReader

    def timed(reader, *arguments, read=FileReader.__call__):
        began = time.thread_time()
        for _ in read(reader, *arguments):
            pass
        times.append(time.thread_time() - began)
        return iter(())

    times = []
    with mock.patch.object(FileReader, "__call__", timed):
        for _ in range(6):
            job(backend="numpy", scheduler="sync")
    return min(times)


def _sampled(folder, rows, name, seconds):
    simulator, copies = simulated_driver(), 4
    job = Files(folder, rows, copies).job(name)
    with simulator.setting("is_idle", 1):
        job(backend="cupy", scheduler="sync")
        _spin()
        (Path(folder) / "tasks").write_text(str(copies * _in_steady_state(job, seconds)))


def _spin():
    end = time.perf_counter() + _SPIN_SECONDS
    while time.perf_counter() < end:
        pass


def _in_steady_state(job, seconds):
    runs, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        job(backend="cupy", scheduler="sync")
        runs += 1
    return runs
