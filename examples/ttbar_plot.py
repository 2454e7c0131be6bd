"""Print the cutflow, and draw a stacked plot, from what `serrate run` wrote for ttbar.py.

python examples/ttbar_plot.py FOLDER/results --out ttbar.png --label "Synthetic events"
"""

import json
from pathlib import Path

import click
import hist
import matplotlib.pyplot as plt
import mplhep
import numpy as np
import uhi.io.json


def load(folder):
    """Return the outputs of each dataset."""
    files = json.loads((folder / "report.json").read_text())["files"]
    return {
        name: json.loads((folder / paths[0]).read_text(), object_hook=uhi.io.json.object_hook)
        for name, paths in files.items()
    }


def print_cutflow(outputs):
    click.echo(" " * 12 + "".join(f"{name:>12}" for name in outputs))
    for cut in next(iter(outputs.values()))["cutflow"]:
        click.echo(f"{cut:12}" + "".join(f"{x['cutflow'][cut]:12,}" for x in outputs.values()))


def chosen(histogram, variation):
    """Return one variation. A dataset in which no event passed has none, and so is empty."""
    if variation in histogram.axes["variation"]:
        return histogram[variation, :]
    return hist.Hist(histogram.axes[1], storage=hist.storage.Weight())


def uncertainty(simulated):
    """Add in quadrature the statistical error, and half of each variation's range."""

    def total(variation):
        return sum(chosen(histogram, variation) for histogram in simulated)

    names = {name for histogram in simulated for name in histogram.axes["variation"]}
    sources = sorted(name.removesuffix("Up") for name in names if name.endswith("Up"))
    ranges = [total(f"{x}Up").values() - total(f"{x}Down").values() for x in sources]
    return np.sqrt(total("nominal").variances() + sum((x / 2) ** 2 for x in ranges))


def draw(outputs, observable, label):
    simulated = {
        name: hist.Hist(output[observable]) * (1 / output["sumw"])
        for name, output in outputs.items()
        if "sumw" in output
    }
    observed = [hist.Hist(x[observable]) for x in outputs.values() if "sumw" not in x]
    nominal = {name: chosen(histogram, "nominal") for name, histogram in simulated.items()}
    names = sorted(nominal, key=lambda name: nominal[name].sum().value)
    total, error = sum(nominal.values()), uncertainty(simulated.values())

    figure, axes = plt.subplots(figsize=(6.4, 4), layout="constrained")
    stack = [nominal[name] for name in names]
    mplhep.histplot(stack, label=names, stack=True, histtype="fill", flow="none", ax=axes)
    band = {"fill": True, "facecolor": "none", "edgecolor": "0.3", "hatch": "/////", "lw": 0}
    high, low = total.values() + error, total.values() - error
    axes.stairs(high, total.axes[0].edges, baseline=low, label="Uncertainty", **band)
    if observed:
        data = sum(chosen(histogram, "nominal") for histogram in observed)
        points = {"histtype": "errorbar", "color": "black", "markersize": 6, "flow": "none"}
        mplhep.histplot(data, label="Data", ax=axes, **points)
    axes.set(xlabel=total.axes[0].label, ylabel="Events", xlim=total.axes[0].edges[[0, -1]])
    axes.set_ylim(bottom=0)
    axes.set_title(label, loc="left")
    axes.legend(frameon=False)
    return figure


@click.command(help=__doc__)
@click.argument("results", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--observable", type=click.Choice(["top_mass", "ht", "w_mt"]), default="top_mass")
@click.option("--label", default="", help="Where the events come from.")
@click.option("--out", default="ttbar.png", show_default=True)
def main(results, observable, label, out):
    outputs = load(results)
    print_cutflow(outputs)
    with plt.style.context("petroff10"):
        draw(outputs, observable, label).savefig(out, dpi=110)


if __name__ == "__main__":
    main()
