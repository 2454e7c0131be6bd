"""How long a GPU task holds the GIL, beside the time that one core takes to decode its rows."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import click

from benchmarks.gpu.jobs import NAMES, Files, simulated_driver
from serrate.io.reading.reader import FileReader

TARGET = 16
_SPIN_SECONDS = 0.05
_SAMPLER = ["record", "--gil", "--nonblocking", "--rate", "500", "--format", "raw"]


@click.command("gpu-gil")
@click.option("--rows", default=1_000_000, show_default=True, help="The rows in a partition.")
@click.option("--seconds", default=60, show_default=True, help="How long to sample each job.")
@click.option("--job", "names", multiple=True, default=NAMES, type=click.Choice(NAMES))
def command(rows, seconds, names):
    """Sample tasks with py-spy --gil, reading included, on the simulated driver.

    After one real run of a file, the driver skips the kernels and repeats their results, since
    their time is the simulation's and not Serrate's. Decoding is timed as the NumPy backend does
    it, which is the faster way. The two take turns, so that both meet the same load.
    """
    simulated_driver()
    spy = shutil.which("py-spy", path=Path(sys.executable).parent) or "py-spy"
    click.echo(f"Partitions of {rows:,} rows; ns a row:\njob    decoding    GIL  ratio  samples")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            record = Path(folder) / "samples"
            script = f"from {__name__} import _sampled; _sampled{folder, rows, name, seconds}"
            sampled = [spy, *_SAMPLER, "--output", record, "--", sys.executable, "-c", script]
            subprocess.run(sampled, stdout=subprocess.DEVNULL, check=True)
            stacks = record.read_text().splitlines()
            decoding = json.loads((Path(folder) / "decoding").read_text())
        in_tasks = _samples(stacks, "_on_gpu (", "run_partition (")
        # py-spy may fall behind its rate, so a loop that keeps the GIL sets the scale.
        held = in_tasks / _samples(stacks, "_spin (") * _SPIN_SECONDS
        verdict = "met" if decoding >= TARGET * held else "MISSED"
        click.echo(
            f"{name:6} {decoding / rows * 1e9:8.1f} {held / rows * 1e9:6.2f}"
            f" {decoding / held:6.1f} {in_tasks:8}  at least {TARGET}: {verdict}"
        )


def _samples(stacks, *frames):
    return sum(int(x.rpartition(" ")[2]) for x in stacks if all(frame in x for frame in frames))


def _sampled(folder, rows, name, seconds):
    """Repeat one task on each backend and one spin, and write down the mean time of decoding."""
    job, times = Files(folder, rows).job(name), []
    job(backend="cupy", scheduler="sync")
    with simulated_driver().setting("is_idle", 1):
        job(backend="cupy", scheduler="sync")
        _decoding_seconds(job)
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            _on_gpu(job)
            times.append(_decoding_seconds(job))
            _spin()
    (Path(folder) / "decoding").write_text(json.dumps(sum(times) / len(times)))


def _on_gpu(job):
    job(backend="cupy", scheduler="sync")


def _decoding_seconds(job):
    """Return the CPU time that a task spends in its reader."""

    def timed(reader, *arguments, read=FileReader.__call__):
        began = time.thread_time()
        for _ in read(reader, *arguments):
            pass
        times.append(time.thread_time() - began)
        return iter(())

    times = []
    with mock.patch.object(FileReader, "__call__", timed):
        job(backend="numpy", scheduler="sync")
    return sum(times)


def _spin():
    end = time.perf_counter() + _SPIN_SECONDS
    while time.perf_counter() < end:
        pass
