"""Measure one engine, in a fresh process of its own, on one thread."""

import importlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_THREAD_COUNTS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ARROW_IO_THREADS"]
_ENOUGH_SECONDS = 8.0


def timings(engine, queries, paths, repeats, python=(sys.executable,)):
    """Return, for each query, its bin ``counts`` and the least CPU ``seconds`` of its runs."""
    return _in_subprocess(python, "timings", engine, queries, paths, repeats)


def peak_memory(engine, query, paths):
    """Return the peak resident bytes of a process that runs a query once. This needs Linux."""
    return _in_subprocess([sys.executable], "peak_memory", engine, query, paths)


def _in_subprocess(python, *request):
    finished = subprocess.run(
        [*python, "-m", __name__],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=ROOT,
        env=os.environ | dict.fromkeys(_THREAD_COUNTS, "1"),
    )
    return json.loads(finished.stdout)


def _timings(engine, queries, paths, repeats):
    return {query: _best(engine.prepare(query, paths), repeats) for query in queries}


def _best(run, repeats):
    """Time a first run, which warms the caches, and then repeat it, less often if it is slow."""
    seconds = []
    while len(seconds) < 2 or (len(seconds) <= repeats and sum(seconds) < _ENOUGH_SECONDS):
        start = time.process_time()
        counts = run()
        seconds.append(time.process_time() - start)
    return {"counts": counts.tolist(), "seconds": min(seconds[1:])}


def _peak_memory(engine, query, paths):
    engine.prepare(query, paths)()
    # getrusage would not do: its peak starts from that of the parent process.
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    kind, name, *arguments = json.load(sys.stdin)
    measurement = {"timings": _timings, "peak_memory": _peak_memory}[kind]
    module = importlib.import_module(f"benchmarks.engines.{name}")
    json.dump(measurement(module, *arguments), sys.stdout)
