"""A cut that keeps one row group in a hundred, with and without skipping the others."""

import awkward as ak
import hist
import vector

from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Engine, best
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import catalogue, events

QUERIES = {"ADL query 5": "q5", "ADL query 7": "q7"}
GROUPS_IN_A_FILE, GROUP = 25, 100_000


def against_reading_all(repeats):
    paths, figures = _paths(), []
    kept = [42 * GROUP, 43 * GROUP]
    chosen = ak.from_parquet(paths[1], row_groups=[42 - GROUPS_IN_A_FILE])
    vector.register_awkward()
    with (
        Engine("serrate", variables={"DASK_SERRATE__SKIP_ROWS": "False"}, events=kept) as every,
        Engine("serrate", events=kept) as some,
    ):
        for label, query in QUERIES.items():
            engines = {"reading all": every, "skipping": some}
            runs = best({k: x.warmed(query, paths, 2) for k, x in engines.items()}, repeats)
            expected = catalogue.contents(catalogue.histograms(query, chosen, hist.Hist))
            for name, run in runs.items():
                require_agreement(f"Awkward and {name}", run.bins, expected, moved=5)
            figures.append(Figure(label, cpu_seconds(runs, *engines), at_least=10))
    groups = len(paths) * GROUPS_IN_A_FILE
    return Row(
        f"One of {groups} row groups of {GROUP:,} events, by a sorted column: CPU time, warm",
        figures,
        [
            "Both make the same cut, and include opening the files and tracing.",
            "The histograms agree with Awkward's of that row group.",
        ],
    )


def _paths():
    """Return files of the synthetic events, repeated and numbered in order. They are cached."""
    paths = [events.CACHE / f"sorted{k}.parquet" for k in range(events.FILES)]
    for k, path in enumerate(paths):
        if not path.exists():
            some = ak.from_parquet(events.paths("parquet")[k])
            starts = [n * GROUP for n in range(k * GROUPS_IN_A_FILE, (k + 1) * GROUPS_IN_A_FILE)]
            groups = (_numbered(some[at % len(some) :][:GROUP], at) for at in starts)
            part = path.with_suffix(".part")
            ak.to_parquet_row_groups(groups, part, extensionarray=False, compression="zstd")
            part.rename(path)
    return [str(path) for path in paths]


def _numbered(rows, first):
    return ak.to_packed(ak.with_field(rows, first + ak.local_index(rows, axis=0), "event"))
