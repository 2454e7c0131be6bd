"""The eight queries of IRIS-HEP's benchmarks for analysis description languages.

    python examples/adl.py FILE... --out adl.png

They are defined at https://github.com/iris-hep/adl-benchmarks-index. All run in one pass over the
files, which are NanoAOD. CMS Open Data's Run2012B_SingleMu, on which they are usually run, calls
the b-tagging discriminant ``btag``: pass ``--btag btag``.
"""

import click
import matplotlib.pyplot as plt
import mplhep
import numpy as np

import serrate as sr


def histogram(values, label, low=0, high=200):
    return sr.hist.Hist.new.Reg(100, low, high, label=label).Double().fill(values)


def light_leptons(events):
    """Return the electrons and the muons in one list, with a field that tells them apart."""
    fields = ["pt", "eta", "phi", "mass", "charge"]
    electrons = sr.with_field(events.Electron[fields], 11, "flavour")
    muons = sr.with_field(events.Muon[fields], 13, "flavour")
    return sr.with_name(sr.concatenate([electrons, muons], axis=1), "PtEtaPhiMCandidate")


def query1(events):
    """MET, in all events."""
    return histogram(events.MET.pt, "MET [GeV]")


def query2(events):
    """The pt of all jets."""
    return histogram(events.Jet.pt, "Jet $p_T$ [GeV]")


def query3(events):
    """The pt of the jets with |eta| < 1."""
    return histogram(events.Jet.pt[abs(events.Jet.eta) < 1], "Central jet $p_T$ [GeV]")


def query4(events):
    """MET, in events that have two or more jets above 40 GeV."""
    return histogram(events.MET.pt[sr.sum(events.Jet.pt > 40, axis=1) >= 2], "MET [GeV]")


def query5(events):
    """MET, in events that have two muons of opposite charge with a mass from 60 to 120 GeV."""
    first, second = sr.unzip(sr.combinations(events.Muon, 2))
    mass = (first + second).mass
    is_z = (first.charge != second.charge) & (mass > 60) & (mass < 120)
    return histogram(events.MET.pt[sr.any(is_z, axis=1)], "MET [GeV]")


def query6(events, btag):
    """The pt, and the highest b tag, of the three jets whose mass is closest to 172.5 GeV."""
    a, b, c = sr.unzip(sr.combinations(events.Jet, 3))
    trijets = a + b + c
    best = sr.argmin(abs(trijets.mass - 172.5), axis=1, keepdims=True)
    highest = np.maximum(np.maximum(a[btag], b[btag]), c[btag])
    return (
        histogram(trijets.pt[best], "Trijet $p_T$ [GeV]"),
        histogram(highest[best], "Highest b tag in the trijet", 0, 1),
    )


def query7(events):
    """The summed pt of the jets above 30 GeV that have no lepton above 10 GeV within 0.4."""
    leptons, jets = light_leptons(events), events.Jet[events.Jet.pt > 30]
    isolated = sr.all(jets.metric_table(leptons[leptons.pt > 10]) >= 0.4, axis=2)
    return histogram(sr.sum(jets.pt[isolated], axis=1), "Sum of jet $p_T$ [GeV]")


def query8(events):
    """The transverse mass of MET and the leading lepton outside the best candidate for a Z.

    That is the pair of one flavour and opposite charges whose mass is closest to 91.2 GeV. Where
    there is no such pair or no third lepton, the value is None, which a histogram skips.
    """
    leptons = light_leptons(events)
    leptons["index"] = sr.local_index(leptons)
    pairs = sr.combinations(leptons, 2, fields=["a", "b"])
    pairs = pairs[(pairs.a.flavour == pairs.b.flavour) & (pairs.a.charge != pairs.b.charge)]
    distance = abs((pairs.a + pairs.b).mass - 91.2)
    z = sr.firsts(pairs[sr.argmin(distance, axis=1, keepdims=True)])
    others = leptons[(leptons["index"] != z.a["index"]) & (leptons["index"] != z.b["index"])]
    third = sr.firsts(others[sr.argmax(others.pt, axis=1, keepdims=True)])
    met = events.MET
    mass = np.sqrt(2 * third.pt * met.pt * (1 - np.cos(met.phi - third.phi)))
    return histogram(mass, "Transverse mass [GeV]")


def queries(events, btag="btagDeepFlavB"):
    """Return all nine histograms, by the number of their query."""
    trijet_pt, trijet_btag = query6(events, btag)
    return {
        "1": query1(events),
        "2": query2(events),
        "3": query3(events),
        "4": query4(events),
        "5": query5(events),
        "6a": trijet_pt,
        "6b": trijet_btag,
        "7": query7(events),
        "8": query8(events),
    }


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--btag", default="btagDeepFlavB", show_default=True, help="A field of the jets.")
@click.option("--out", default="adl.png", show_default=True)
def main(files, btag, out):
    events = sr.from_root(list(files), tree="Events", schema="nanoaod")
    (results,) = sr.compute(queries(events, btag))

    figure, grid = plt.subplots(3, 3, figsize=(12, 9), layout="constrained")
    for axes, (number, result) in zip(grid.flat, results.items(), strict=True):
        click.echo(f"Query {number}: {result.sum(flow=True):,.0f} entries")
        mplhep.histplot(result, yerr=False, flow="none", ax=axes)
        axes.set_title(f"Query {number}")
    figure.savefig(out)


if __name__ == "__main__":
    main()
