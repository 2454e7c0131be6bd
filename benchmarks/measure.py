"""Time engines, each in a fresh process of its own, on one thread."""

import compileall
import functools
import importlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
ENOUGH_SECONDS = 12.0
_THREAD_COUNTS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ARROW_IO_THREADS"]


class Run(NamedTuple):
    """One run: its CPU and wall seconds, its process's peak bytes so far, and its bins by name."""

    cpu: float
    wall: float
    peak: int = 0
    bins: dict[str, list[float]] | None = None


class Engine:
    """A process that runs workloads on request, with a module of ``benchmarks.engines``.

    Args:
        name: The module.
        python: The command that starts its Python.
        variables: Additions to its environment.
        options: Passed to the module's ``prepare``.
    """

    def __init__(self, name, python=(sys.executable,), variables=None, **options):
        self._name, self._options = name, options
        self._process = subprocess.Popen(
            [*python, "-m", __name__, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=environment() | (variables or {}),
        )
        # Its imports must be over before anything else is timed.
        self._reply()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.communicate()

    def run(self, workload, paths):
        """Run a workload once."""
        print(json.dumps([workload, paths, self._options]), file=self._process.stdin, flush=True)
        return Run(*self._reply())

    def warmed(self, workload, paths, files=1):
        """Run a workload on the first files, and return a function that runs it on all."""
        self.run(workload, paths[:files])
        return functools.partial(self.run, workload, paths)

    def _reply(self):
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise RuntimeError(f"the {self._name} engine stopped; its error is above")


def best(contenders, repeats, clock="cpu", earlier=None):
    """Return the fastest `Run` of each function, by name.

    They take turns, so that a slow spell of the machine falls on all. One that has run for enough
    seconds is not repeated. ``earlier`` holds the runs of a first turn, if it was taken already.
    """
    runs = {name: [earlier[name] if earlier else run()] for name, run in contenders.items()}
    for _ in range(repeats - 1):
        for name, run in contenders.items():
            if sum(each.wall for each in runs[name]) < ENOUGH_SECONDS:
                runs[name].append(run())
    return {name: min(each, key=lambda run: getattr(run, clock)) for name, each in runs.items()}


def environment():
    """Return the variables for a measured process, having given Serrate its bytecode."""
    _compile_sources()
    return os.environ | dict.fromkeys(_THREAD_COUNTS, "1")


def peak_memory():
    """Return the most bytes that this process has had resident. This needs Linux."""
    # getrusage would not do: its peak starts from that of the parent process.
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@functools.cache
def _compile_sources():
    # pip compiles what it installs, but not an editable package.
    for folder in ("src", "benchmarks"):
        compileall.compile_dir(ROOT / folder, quiet=2)


def _serve(name):
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    engine = importlib.import_module(f"benchmarks.engines.{name}")
    print("null", file=replies, flush=True)
    for request in sys.stdin:
        workload, paths, options = json.loads(request)
        run = engine.prepare(workload, paths, **options)
        cpu, wall = time.process_time(), time.perf_counter()
        arrays = run()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        bins = {name: array.tolist() for name, array in arrays.items()}
        print(json.dumps(Run(cpu, wall, peak_memory(), bins)), file=replies, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
