"""The mass of muon pairs, which peaks at the Z boson's.

    python examples/z_peak.py FILE... --out z_peak.png --label "CMS Open Data"

The files are NanoAOD, or have its muon columns, as CMS Open Data's Run2012BC_DoubleMuParked does.
"""

import click
import matplotlib.pyplot as plt
import mplhep

import serrate as sr


def spectrum(events):
    """Return a histogram of the mass of every pair of muons with opposite charges."""
    first, second = sr.unzip(sr.combinations(events.Muon, 2))
    mass = (first + second).mass[first.charge != second.charge]
    axis = sr.hist.axis.Regular(30, 60, 120, name="mass", label="Mass of the muon pair [GeV]")
    return sr.hist.Hist(axis).fill(mass)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--label", default="", help="Where the events come from.")
@click.option("--out", default="z_peak.png", show_default=True)
def main(files, label, out):
    masses = spectrum(sr.from_root(list(files), tree="Events", schema="nanoaod")).compute()
    low, high = masses.axes[0][int(masses.values().argmax())]
    click.echo(f"{masses.sum():,.0f} pairs; the fullest bin is from {low:g} to {high:g} GeV.")

    figure, axes = plt.subplots(layout="constrained")
    mplhep.histplot(masses, histtype="errorbar", color="black", flow="none", ax=axes)
    axes.set_ylabel("Pairs")
    axes.set_title(label, loc="left")
    figure.savefig(out)


if __name__ == "__main__":
    main()
