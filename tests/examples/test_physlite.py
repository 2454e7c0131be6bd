"""The PHYSLITE example, against a loop over the branches."""

import itertools

import hist
import uproot
import vector
from click.testing import CliRunner

import serrate as sr
from examples import physlite
from tests.io.sources import public

ELECTRONS, JETS = "AnalysisElectronsAuxDyn.", "AnalysisJetsAuxDyn."
TRACKS = "GSFTrackParticlesAuxDyn."
MOMENTUM = ("pt", "eta", "phi", "m")


def objects(event, prefix, *extra):
    rows = zip(*(event[prefix + name] for name in (*MOMENTUM, *extra)), strict=True)
    return [(vector.obj(pt=pt, eta=eta, phi=phi, mass=m), *x) for pt, eta, phi, m, *x in rows]


def is_prompt(event, links):
    track = links[0]["m_persIndex"]
    variance = event[TRACKS + "definingParametersCovMatrixDiag"][track][0]
    return abs(event[TRACKS + "d0"][track]) < 5 * variance**0.5


def test_the_histograms_are_those_of_a_loop(tmp_path):
    path = public("root/PHYSLITE_example.root")
    names = [ELECTRONS + x for x in (*MOMENTUM, "charge", "trackParticleLinks")]
    names += [JETS + x for x in MOMENTUM]
    names += [TRACKS + "d0", TRACKS + "definingParametersCovMatrixDiag"]
    with uproot.open(path, handler=uproot.MemmapSource, use_threads=False) as file:
        rows = file["CollectionTree"].arrays(filter_name=names).to_list()
    actual = sr.compute(*physlite.analyse(sr.from_root(path, schema="physlite")))
    masses, counts = (hist.Hist(*each.axes) for each in actual)
    for event in rows:
        electrons = [
            (p4, charge)
            for p4, charge, links in objects(event, ELECTRONS, "charge", "trackParticleLinks")
            if p4.pt > 7000 and abs(p4.eta) < 2.47 and is_prompt(event, links)
        ]
        pairs = itertools.combinations(electrons, 2)
        if found := [(a + b).mass / 1000 for (a, p), (b, q) in pairs if p != q]:
            masses.fill(found)
            jets = [jet for (jet,) in objects(event, JETS) if jet.pt > 25000]
            counts.fill(sum(all(jet.deltaR(x) > 0.2 for x, _ in electrons) for jet in jets))
    assert counts.sum() > 3
    for ours, expected in zip(actual, (masses, counts), strict=True):
        assert ours.values(flow=True).tolist() == expected.values(flow=True).tolist()

    result = CliRunner().invoke(physlite.main, [path, "--out", str(tmp_path / "plot.png")])
    assert result.output.startswith(f"{masses.sum(flow=True):.0f} pairs")
