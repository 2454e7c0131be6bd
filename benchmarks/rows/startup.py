"""A first small query in a new process, imports included."""

import json
import subprocess
import sys
import tempfile
import time

from benchmarks import peers
from benchmarks.figures import Figure, Row
from benchmarks.measure import Run, best, environment
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import samples

EVENTS = 5_000

# Whole programs, not engines, so that each imports only what its user would.
_PROGRAM = """
import sys
{imports}
jets = ragged.from_parquet(sys.argv[1]).Jet
lazy = Hist.new.Reg(100, 0, 200).Double().fill(ragged.flatten(jets.pt[abs(jets.eta) < 1]))
print(lazy.compute(scheduler="sync").values().tolist())
"""
_OURS = "import serrate as ragged; Hist = ragged.hist.Hist"
_THEIRS = "import dask_awkward as ragged; from hist.dask import Hist"


def first_query(repeats):
    python = peers.python_of("dask-awkward")
    with tempfile.TemporaryDirectory() as folder:
        path = samples.first_events(folder, EVENTS)
        contenders = {
            "dask-awkward": lambda: _run(python, _THEIRS, path),
            "Serrate": lambda: _run([sys.executable], _OURS, path),
        }
        runs = best(contenders, repeats, clock="wall")
    require_agreement("Serrate and dask-awkward", *(run.bins for run in runs.values()), 0)
    seconds = {name: run.wall for name, run in runs.items()}
    return Row(
        f"A first query on {EVENTS:,} events: wall time of a whole process, empty kernel cache",
        [Figure("a cut and a histogram", seconds, at_least=1, headline="A first small query")],
        ["The histograms are identical."],
    )


def _run(python, imports, path):
    with tempfile.TemporaryDirectory() as cache:
        command = [*python, "-c", _PROGRAM.format(imports=imports), path]
        variables = environment() | {"SERRATE_CACHE_DIR": cache}
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=variables)
        wall = time.perf_counter() - start
    return Run(cpu=float("nan"), wall=wall, bins={"pt": json.loads(printed)})
