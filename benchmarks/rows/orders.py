"""The analyses of customers' orders, against dask-awkward."""

from benchmarks import peers
from benchmarks.figures import Figure, Row, cpu_seconds, geometric_mean
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import orders


def against_dask_awkward(repeats):
    paths, figures = orders.paths(), []
    with Engine("serrate") as ours, Engine("dask_awkward", peers.python_of("dask-awkward")) as peer:
        for query in orders.QUERIES:
            engines = {"dask-awkward": peer, "Serrate": ours}
            runs = best(
                {name: each.warmed(query, paths) for name, each in engines.items()}, repeats
            )
            require_agreement("Serrate and dask-awkward", *(run.bins for run in runs.values()))
            figures.append(Figure(query, cpu_seconds(runs, *engines)))
    return Row(
        f"Orders of {orders.FILES * orders.PER_FILE:,} customers from Parquet: CPU time, warm",
        [*figures, geometric_mean(figures, at_least=3.2, headline="Customers' orders")],
        ["The counts agree exactly, and the sums of weights to rounding."],
    )
