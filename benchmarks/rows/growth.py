"""How time and memory grow with the rows."""

import numpy as np

from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import events, orders

WORKLOADS = {
    "ADL query 6": ("q6", lambda: events.paths("parquet")),
    "orders": ("+".join(orders.QUERIES), orders.paths),
}


def tenfold(repeats, labels=tuple(WORKLOADS)):
    figures = []
    for label in labels:
        workload, paths = WORKLOADS[label]
        seconds, mebibytes = _measure(workload, paths(), repeats)
        figures.append(Figure(f"{label}, time", seconds, at_most=11))
        figures.append(Figure(f"{label}, memory", mebibytes, at_most=1.2, unit="MiB"))
    notes = ["Each file is read ten times over, and the histograms come out ten times as large."]
    return Row("Ten times the rows: CPU time, warm, and peak resident memory", figures, notes)


def _measure(workload, paths, repeats):
    # This fills the disk cache, so that the compiler's memory is in neither peak.
    with Engine("serrate") as engine:
        engine.run(workload, paths[:1])
    with Engine("serrate") as many, Engine("serrate") as few:
        contenders = {"10x": many.warmed(workload, paths * 10), "1x": few.warmed(workload, paths)}
        # Later runs could only raise the peaks.
        first = {name: run() for name, run in contenders.items()}
        runs = best(contenders, repeats, earlier=first)
    expected = {name: np.multiply(bins, 10) for name, bins in runs["1x"].bins.items()}
    require_agreement("ten times the rows and ten times the result", runs["10x"].bins, expected)
    return cpu_seconds(runs, *runs), {name: run.peak / 2**20 for name, run in first.items()}
