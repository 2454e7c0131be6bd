"""The chart of the headline figures."""

import json

import click

from benchmarks.figures import Figure

COLOURS = {
    "dask-awkward": "#0072b2",
    "eager Awkward": "#009e73",
    "RDataFrame": "#d55e00",
    "floor": "#777777",
    "coffea": "#cc79a7",
    "faster peer": "#e69f00",
}
_NAMES = {"floor": "hand-written loops", "faster peer": "the faster of Polars and DuckDB"}


@click.command("chart")
@click.argument("figures", type=click.File())
@click.argument("output", type=click.Path(dir_okay=False, writable=True))
def command(figures, output):
    """Draw each peer's time relative to Serrate's, from the FIGURES of `targets --json`."""
    try:
        bars = list(relative_times(json.load(figures)))
    except (KeyError, TypeError, ValueError):
        bars = []
    if not bars:
        raise click.ClickException(
            f"{figures.name} compares Serrate with no peer\nWrite it with `targets --json`."
        )
    _draw(bars, output)


def relative_times(saved):
    """Yield the workload, the peer, and its time over Serrate's, for each headline figure."""
    for row in saved["rows"].values():
        figures = [Figure(**figure) for figure in row["figures"] if figure["headline"]]
        for figure in sorted(figures, key=lambda figure: figure.headline):
            (peer,) = figure.measured.keys() - {"Serrate"}
            yield figure.headline, peer, figure.measured[peer] / figure.measured["Serrate"]


def _draw(bars, output):
    import matplotlib
    import matplotlib.figure

    workloads, peers, ratios = zip(*bars, strict=True)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = matplotlib.figure.Figure((7, 0.7 + 0.3 * len(bars)), layout="constrained")
        axes = figure.subplots()
        for y, (_, peer, ratio) in enumerate(bars):
            axes.barh(y, ratio - 1, left=1, height=0.62, color=COLOURS[peer])
            times = f"{ratio:.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}"
            label = f"{times}\N{MULTIPLICATION SIGN} {_NAMES.get(peer, peer)}"
            place = {"xy": (max(ratio, 1), y), "xytext": (4, 0), "textcoords": "offset points"}
            axes.annotate(label, **place, va="center", color=COLOURS[peer])
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xscale("log")
        ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]
        axes.set_xticks(ticks, ["Serrate" if tick == 1 else f"{tick:g}" for tick in ticks])
        axes.set_xlim(0.9 * min(*ratios, 1), 4 * max(*ratios, 1))
        axes.set_xlabel("Time relative to Serrate (log scale)")
        axes.set_yticks(range(len(peers)), workloads)
        axes.invert_yaxis()
        axes.minorticks_off()
        axes.tick_params(axis="y", length=0)
        axes.spines[["left", "top", "right"]].set_visible(False)
        figure.savefig(output, dpi=150, metadata={"Date": None})
