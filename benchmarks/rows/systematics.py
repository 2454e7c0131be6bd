"""The ttbar analysis from cold: with many events, and with so few that all is overhead."""

import tempfile

from benchmarks import peers
from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.ttbar import TOLERANCE
from benchmarks.workloads import events, samples

PEER_EVENTS, CHUNK, FEW_EVENTS = 300_000, 100_000, 200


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
    agreement = _agreement("eager Awkward", checked, runs["eager"])

    scaled = runs["eager"].cpu * count / PEER_EVENTS
    cold, cached = ({"eager Awkward": scaled, "Serrate": runs[k].cpu} for k in ("cold", "cached"))
    figures = [
        Figure("empty kernel cache", cold, at_least=20, headline="ttbar, 168 histograms, cold"),
        Figure("kernels cached on disk", cached),
    ]
    notes = [
        f"Eager Awkward's time is scaled from the first {PEER_EVENTS:,} events, in chunks of "
        f"{CHUNK:,}: {runs['eager'].cpu:.1f} s.",
        f"The check is on those events. {agreement}",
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
    agreement = _agreement("dask-awkward", runs["Serrate"], runs["dask-awkward"])
    seconds = cpu_seconds(runs, "dask-awkward", "Serrate")
    headline = f"ttbar, 808 histograms, {FEW_EVENTS} events"
    figure = Figure("empty kernel cache", seconds, at_least=10, headline=headline)
    return Row(f"{headline}: CPU time of a first run, without imports", [figure], [agreement])


def _first_run(workload, paths, *arguments, **keywords):
    with Engine(*arguments, **keywords) as engine:
        return engine.run(workload, paths)


def _serrate(workload, paths, cache):
    return _first_run(workload, paths, "serrate", variables={"SERRATE_CACHE_DIR": cache})


def _agreement(peer, ours, theirs):
    share = require_agreement(f"Serrate and {peer}", ours.bins, theirs.bins, TOLERANCE)
    return (
        f"Rounding changes no histogram by more than {share:.1e} of it ({TOLERANCE:.0e} allowed)."
    )
