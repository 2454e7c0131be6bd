"""What a second thread, or a second worker process, gains."""

import subprocess
import sys
import time

from benchmarks.figures import Figure, Row
from benchmarks.measure import Engine, Run, best
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import events

WORKLOADS = {"ADL 5 to 8": "q5+q6+q7+q8", "ttbar": "ttbar168"}
_SHARE_OF_PLAIN_LOOPS = 0.95
"""Of what those gain, the share that the ADL queries must gain from a second thread."""
_LOOP = "for _ in range(20_000_000): pass"


def two_against_one(repeats):
    paths, figures = events.paths("parquet"), []
    for kind in ("threads", "processes"):
        with Engine("serrate", **{kind: 1}) as one, Engine("serrate", **{kind: 2}) as two:
            for label, workload in WORKLOADS.items():
                contenders = {
                    "one": one.warmed(workload, paths),
                    # With more partitions than workers, both workers get warm.
                    "two": two.warmed(workload, paths, files=2),
                }
                runs = _best(contenders, repeats)
                require_agreement(f"one and two {kind}", runs["one"].bins, runs["two"].bins, 0)
                figures.append(Figure(f"{label}, {kind}", _wall_seconds(runs), at_least=1.7))
    loops = _best({"one": lambda: _loops(1, 1), "two": lambda: _loops(2)}, repeats)
    plain = Figure("two plain loops", _wall_seconds(loops))
    figures[0].at_least = round(_SHARE_OF_PLAIN_LOOPS * plain.ratio, 2)
    return Row(
        f"Two cores against one, {events.FILES * events.PER_FILE:,} events: wall time, warm",
        [*figures, plain],
        [
            "The processes are a cluster's workers, of one thread each. Tracing is included.",
            "The plain loops share nothing, and so show what this machine's second core can give.",
            "The histograms are identical.",
        ],
    )


def _best(contenders, repeats):
    return best(contenders, repeats, clock="wall")


def _wall_seconds(runs):
    return {name: run.wall for name, run in runs.items()}


def _loops(*batches):
    """Run so many copies of a loop at once, for each batch in turn."""
    start = time.perf_counter()
    for copies in batches:
        for process in [subprocess.Popen([sys.executable, "-Sc", _LOOP]) for _ in range(copies)]:
            process.wait()
    return Run(cpu=float("nan"), wall=time.perf_counter() - start)
