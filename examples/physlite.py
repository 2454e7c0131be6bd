"""Electron pairs in ATLAS's PHYSLITE, with a cut on their tracks, and the jets beside them.

    python examples/physlite.py FILE... --out physlite.png

The files are DAOD_PHYSLITE, of data or simulation. Their momenta are in MeV.
"""

import click
import matplotlib.pyplot as plt
import mplhep
import numpy as np

import serrate as sr

GEV = 1000


def analyse(events):
    """Return histograms of the pairs' masses, and of the jets in events that have a pair."""
    electrons = events.Electrons
    tracks = electrons.trackParticle  # This follows an element link into GSFTrackParticles.
    d0_error = np.sqrt(tracks.definingParametersCovMatrixDiag[:, :, 0])
    is_prompt = sr.fill_none(abs(tracks.d0) < 5 * d0_error, False)
    electrons = electrons[(electrons.pt > 7 * GEV) & (abs(electrons.eta) < 2.47) & is_prompt]

    first, second = sr.unzip(sr.combinations(electrons, 2))
    masses = (first + second).mass[first.charge != second.charge] / GEV

    jets = events.Jets[events.Jets.pt > 25 * GEV]
    jets = jets[sr.all(jets.metric_table(electrons) > 0.2, axis=2)]

    mass = sr.hist.axis.Regular(30, 0, 150, name="mass", label="Mass of the electron pair [GeV]")
    count = sr.hist.axis.Integer(0, 10, name="jets", label="Jets")
    return (
        sr.hist.Hist(mass).fill(masses),
        sr.hist.Hist(count).fill(sr.num(jets)[sr.num(masses) > 0]),
    )


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--out", default="physlite.png", show_default=True)
def main(files, out):
    events = sr.from_root(list(files), tree="CollectionTree", schema="physlite")
    masses, jets = sr.compute(*analyse(events))
    click.echo(f"{masses.sum(flow=True):,.0f} pairs in {jets.sum(flow=True):,.0f} events.")

    figure, panels = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for histogram, axes, unit in zip((masses, jets), panels, ("Pairs", "Events"), strict=True):
        mplhep.histplot(histogram, yerr=False, flow="none", ax=axes)
        axes.set_ylabel(unit)
    figure.savefig(out)


if __name__ == "__main__":
    main()
