"""How long the ttbar analysis takes to compile on the JAX backend."""

import importlib.util
import tempfile

from benchmarks.figures import Figure, Row
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.rows.systematics import MOVED_ENTRIES, WEIGHT_ROUNDING
from benchmarks.workloads import samples

EVENTS, ALLOWED_SECONDS = 100_000, 30.0


def first_run(repeats):
    title = f"ttbar, 168 histograms, {EVENTS:,} events on JAX: CPU time of a first run"
    if importlib.util.find_spec("jax") is None:
        return Row(title, [], ["NOT MEASURED: JAX is not installed."])
    with tempfile.TemporaryDirectory() as folder:
        paths, later = [samples.first_events(folder, EVENTS)], []

        def cold():
            with _engine("jax") as engine:
                first = engine.run("ttbar168", paths)
                later.append(engine.run("ttbar168", paths).cpu)
            return first

        run = best({"JAX": cold}, repeats)["JAX"]
        with _engine("numpy") as engine:
            expected = engine.run("ttbar168", paths)
    moved = require_agreement(
        "JAX and NumPy", run.bins, expected.bins, WEIGHT_ROUNDING, MOVED_ENTRIES
    )
    seconds = {"Serrate": run.cpu, "allowed": ALLOWED_SECONDS}
    notes = [
        f"That includes importing JAX, and a run that takes {min(later):.1f} s when repeated.",
        f"Against the NumPy backend, rounding moves at most {moved:.1f} entries of a histogram to "
        f"other bins ({MOVED_ENTRIES} allowed).",
    ]
    return Row(title, [Figure("nothing cached", seconds, at_most=1)], notes)


def _engine(backend):
    variables = {"DASK_SERRATE__BACKEND": backend, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    return Engine("serrate", variables=variables)
