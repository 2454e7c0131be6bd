"""ADL queries 5 to 8 from Parquet, and the ttbar example from ROOT, on files of any size."""

import shutil
from pathlib import Path

import click
import numpy as np

import serrate as sr
from benchmarks.workloads import adl

QUERIES = ["q5", "q6", "q7", "q8"]
NAMES = [*QUERIES, "ttbar"]


class Files:
    """A Parquet file and a ROOT file of synthetic events, each listed several times."""

    def __init__(self, folder, rows, copies=1, seed=0):
        self._folder, self._seed = Path(folder) / f"{rows}-{seed}", seed
        self._folder.mkdir(parents=True, exist_ok=True)
        self.rows, self.copies = rows, copies

    def parquet(self):
        import awkward as ak

        from benchmarks.workloads import events

        path = self._folder / "events.parquet"
        if not path.exists():
            group = min(events.GROUP, -(-self.rows // 2))
            options = {"row_group_size": group, "extensionarray": False, "compression": "zstd"}
            ak.to_parquet(events.make(self.rows, self._seed), path, **options)
        return [str(path)] * self.copies

    def fileset(self):
        from examples import synthetic

        # The corrections are shared, so that all these files run one program.
        metadata = synthetic.write(self._folder.parent / "toy", 10)["ttbar"]["metadata"]
        paths = [self._folder / f"ttbar{k}.root" for k in range(self.copies)]
        if not paths[0].exists():
            rng = np.random.default_rng(self._seed)
            synthetic.write_events(paths[0], synthetic.simulate(rng, "ttbar", self.rows), 1)
        for path in paths[1:]:
            if not path.exists():
                shutil.copyfile(paths[0], path)
        return {"ttbar": {"files": list(map(str, paths)), "metadata": metadata}}

    def job(self, name, rows_per_partition=None):
        """Return a function that takes `serrate.compute`'s options, and gives some bins."""
        cut = {"rows_per_partition": rows_per_partition or self.rows}
        if name in QUERIES:
            paths = self.parquet()
            return lambda **options: bins(name, sr.from_parquet(paths, **cut), **options)
        from examples import ttbar

        fileset = self.fileset()

        def run(**options):
            outputs = sr.run(ttbar.analyse, fileset, **ttbar.options, **cut, **options).outputs
            return outputs["ttbar"]["top_mass"].values()

        return run


def bins(query, events, **options):
    """Return the histogram of an ADL query."""
    histogram = sr.hist.Hist.new.Reg(*adl.BINS).Double().fill(adl.QUERIES[query](events))
    return histogram.compute(**options).values()


def require_agreement(name, actual, expected):
    """An entry within rounding of a cut or of a bin's edge may fall on either side of it."""
    if not np.abs(actual - expected).sum() <= 1e-3 * np.abs(expected).sum():
        raise click.ClickException(f"{name} does not give the NumPy backend's histogram")


def simulated_driver():
    """Return the simulated driver, which must be what CuPy is running on."""
    from tests.gpu import simulator

    if not simulator.is_installed():
        raise click.ClickException("this needs the simulated driver\nRun ci/gpu --simulated.")
    return simulator
