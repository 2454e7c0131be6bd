"""Ragged jet corrections, against correctionlib, on one thread."""

import functools
import os
import time
from pathlib import Path

import click

DATA = Path(os.environ.get("SERRATE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TARGET = 2.0
WORKLOADS = {
    "energy, data": "Summer22_22Sep2023_RunCD_V3_DATA_L1L2L3Res_AK4PFPuppi",
    "energy, simulation": "Summer22_22Sep2023_V3_MC_L1L2L3Res_AK4PFPuppi",
    "uncertainty": "Summer22_22Sep2023_V3_MC_Total_AK4PFPuppi",
    "resolution": "Summer22_22Sep2023_JRV1_MC_PtResolution_AK4PFPuppi",
    "resolution scale factor": "Summer22_22Sep2023_JRV1_MC_ScaleFactor_AK4PFPuppi",
}


@click.command("corrections")
@click.option("--events", default=500_000, show_default=True, help="Each has about six jets.")
@click.option("--repeats", default=3, show_default=True)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False),
    default=DATA / "corrections" / "jet_jerc_Summer22_V3.json.gz",
    help="CMS's Summer22 V3 jet corrections. By default, the copy in SERRATE_TEST_DATA.",
)
def command(events, repeats, file):
    """Time jet corrections against correctionlib.

    Both start from jets in memory and give a value for each. Serrate's time includes tracing and
    planning; it leaves out a first run, which compiles, and which is shown apart.
    """
    import correctionlib

    import serrate as sr

    eager = _events(events)
    lazy = sr.from_awkward(eager, npartitions=1)
    ours = sr.physics.CorrectionSet.from_file(file)
    theirs = correctionlib.CorrectionSet.from_file(str(file))

    def with_serrate(name):
        return sr.compute(_evaluate(ours, name, lazy), backend="numpy", scheduler="sync")[0]

    jets = int(sr.sum(sr.num(eager.JetPt)))
    click.echo(f"{jets:,} jets; CPU ns a jet, best of {repeats}; the target is {TARGET:g}x")
    click.echo(f"{'':24}{'correctionlib':>14}{'Serrate':>9}{'first run':>11}{'speed-up':>10}")
    for label, name in WORKLOADS.items():
        expected, _, slow = _timed(functools.partial(_evaluate, theirs, name, eager), repeats)
        actual, first, fast = _timed(functools.partial(with_serrate, name), repeats)
        if not sr.almost_equal(actual, expected, rtol=1e-6, atol=0):
            raise click.ClickException(f"the values of {name} differ from correctionlib's")
        a, b, c = (1e9 * seconds / jets for seconds in (slow, fast, first))
        verdict = "" if slow / fast >= TARGET else "  below the target"
        click.echo(f"{label:24}{a:14.0f}{b:9.0f}{c:11.0f}{slow / fast:9.1f}x{verdict}")


def _events(count):
    import awkward as ak
    import numpy as np

    rng = np.random.default_rng(0)
    counts = rng.poisson(6, count)
    total = counts.sum()
    jets = {
        "JetPt": 15 + rng.exponential(40, total),
        "JetEta": rng.normal(0, 2, total).clip(-5.1, 5.1),
        "JetA": rng.normal(0.5, 0.03, total),
    }
    columns = {name: ak.unflatten(x.astype(np.float32), counts) for name, x in jets.items()}
    return ak.Array(columns | {"Rho": rng.gamma(8, 3, count).astype(np.float32)})


def _evaluate(corrections, name, events):
    correction = corrections[name] if name in list(corrections) else corrections.compound[name]
    inputs = ["nom" if x.type == "string" else events[x.name] for x in correction.inputs]
    return correction.evaluate(*inputs)


def _timed(run, repeats):
    """Return the result, the CPU seconds of a first run, and the least of those after it."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.process_time()
        result = run()
        seconds.append(time.process_time() - start)
    return result, seconds[0], min(seconds[1:])
