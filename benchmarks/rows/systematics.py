"""The ttbar analysis from cold: with many events, and with so few that all is overhead."""

import tempfile

from benchmarks import peers
from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import events, samples

PEER_EVENTS, CHUNK, FEW_EVENTS = 300_000, 100_000, 200
# Engines round float32 differently: in the weights, and so that an entry on a cut or on a bin's
# edge may fall on either side of it. The weights are close to 1 in size.
WEIGHT_ROUNDING, MOVED_ENTRIES = 1e-6, 5


def many_events(repeats):
    paths, count = events.paths("parquet"), events.FILES * events.PER_FILE
    with tempfile.TemporaryDirectory() as folder:
        sample, caches = [samples.first_events(folder, PEER_EVENTS, CHUNK)], []

        def cold():
            caches.append(tempfile.mkdtemp(dir=folder))
            return _serrate("ttbar168", paths, caches[-1])

        contenders = {
            "cold": cold,
            "cached": lambda: _serrate("ttbar168", paths, caches[-1]),
            "eager": lambda: _first_run("ttbar168", sample, "eager"),
        }
        runs = best(contenders, repeats)
        checked = _serrate("ttbar168", sample, caches[-1])
    require_agreement("the cold and the cached run", runs["cold"].bins, runs["cached"].bins)
    moved = require_agreement(
        "Serrate and eager Awkward",
        checked.bins,
        runs["eager"].bins,
        WEIGHT_ROUNDING,
        MOVED_ENTRIES,
    )

    scaled = runs["eager"].cpu * count / PEER_EVENTS
    cold, cached = ({"eager Awkward": scaled, "Serrate": runs[k].cpu} for k in ("cold", "cached"))
    figures = [
        Figure("empty kernel cache", cold, at_least=35, headline="ttbar, 168 histograms, cold"),
        Figure("kernels cached on disk", cached),
    ]
    notes = [
        f"Eager Awkward's time is scaled from the first {PEER_EVENTS:,} events, in chunks of "
        f"{CHUNK:,}: {runs['eager'].cpu:.1f} s.",
        f"On those events, rounding moves at most {moved:.1f} entries of a histogram to other bins "
        f"({MOVED_ENTRIES} allowed).",
    ]
    title = f"ttbar, 168 histograms, {count:,} events: CPU time of a first run, without imports"
    return Row(title, figures, notes)


def few_events(repeats):
    python = peers.python_of("dask-awkward")
    with tempfile.TemporaryDirectory() as folder:
        paths = [samples.first_events(folder, FEW_EVENTS)]
        contenders = {
            "Serrate": lambda: _serrate("ttbar808", paths, tempfile.mkdtemp(dir=folder)),
            "dask-awkward": lambda: _first_run("ttbar808", paths, "dask_awkward", python),
        }
        runs = best(contenders, repeats)
    ours, theirs = (run.bins for run in runs.values())
    require_agreement("Serrate and dask-awkward", ours, theirs, WEIGHT_ROUNDING)
    seconds = cpu_seconds(runs, "dask-awkward", "Serrate")
    headline = f"ttbar, 808 histograms, {FEW_EVENTS} events"
    figure = Figure("empty kernel cache", seconds, at_least=15, headline=headline)
    notes = ["Every entry is in the same bin, and the weights agree to rounding."]
    return Row(f"{headline}: CPU time of a first run, without imports", [figure], notes)


def _first_run(workload, paths, *arguments, **keywords):
    with Engine(*arguments, **keywords) as engine:
        return engine.run(workload, paths)


def _serrate(workload, paths, cache):
    return _first_run(workload, paths, "serrate", variables={"SERRATE_CACHE_DIR": cache})
